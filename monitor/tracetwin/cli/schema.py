def schema() -> None:
    """Print the JSON Schema of a suite file, for your editor."""
    import json

    from tracetwin_evaluators.schema import suite_schema

    print(json.dumps(suite_schema(), indent=2))
