import json

from tracetwin_evaluators.schema import suite_schema


def schema() -> None:
    print(json.dumps(suite_schema(), indent=2))
