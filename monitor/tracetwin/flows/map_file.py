"""The flows file, which the team reviews. Writing it again keeps their comments."""

from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq

from tracetwin.flows.graph import Edge, Flow, FlowMap
from tracetwin.replay.cases.quick_yaml import read_yaml
from tracetwin_evaluators.errors import file_errors
from tracetwin_evaluators.options import suggest
from tracetwin_evaluators.yaml_text import on_one_line, to_yaml

_HEADING = """\
# The flows of an agent, measured by `tracetwin flows`. A rebuild keeps what you edit, add or
# delete, and a `weight` that you give an edge. Delete a key to have it measured again.
flows: []
"""


def load_map(path: Path) -> FlowMap:
    file = read_yaml(path)
    file.data = {} if file.data is None else file.data
    flow_map = file.validate(FlowMap)
    owners: dict[str, int] = {}
    for index, flow in enumerate(flow_map.flows):
        for name in (flow.name, *flow.tools):
            if owners.setdefault(name, index) != index:
                other = flow_map.flows[owners[name]].name
                raise file.error(("flows", index), f'"{name}" belongs to flow "{other}" already')
    for index, edge in enumerate(flow_map.edges):
        for name in edge.between:
            # The edges of a deleted flow go with it, but a misspelt one must not lose its weight.
            is_known = name in flow_map.named or name in flow_map.reviewed_tools
            if not is_known and edge.weight is not None:
                cause = f'no flow is named "{name}"; {suggest(name, flow_map.named)}'
                raise file.error(("edges", index, "between"), cause)
    return flow_map


def save_map(flow_map: FlowMap, path: Path) -> None:
    editor, partial = YAML(), path.with_name(f".{path.name}.partial")
    with file_errors(path):
        document = (path.exists() and editor.load(path.read_bytes())) or editor.load(_HEADING)
        _update(document, "flows", flow_map.flows, flow_map)
        _update(document, "edges", flow_map.edges, flow_map)
        # By tool, so that no renaming of flows loses a path.
        failed = ([flow_map.named[name].tools[0] for name in each] for each in flow_map.failed)
        _set(document, "failed", [on_one_line(tools) for tools in failed])
        _set(document, "reviewed_tools", on_one_line(flow_map.reviewed_tools))
        partial.write_text(to_yaml(document), encoding="utf-8")
        partial.replace(path.resolve())


def _update(document: Any, section: str, parts: list[Flow] | list[Edge], flow_map: FlowMap) -> None:
    """In place and in the file's own order, since comments hang on their neighbours."""

    def identity(entry: Any) -> frozenset[str]:
        return frozenset(flow_map.path(entry.get("between") or [entry["name"]]))

    dumped = (part.model_dump(mode="json", exclude_defaults=True) for part in parts)
    wanted = {identity(values): values for values in dumped}
    entries = document.setdefault(section, CommentedSeq())
    entries.fa.set_block_style()
    for index in reversed(range(len(entries))):
        if identity(entries[index]) not in wanted:
            del entries[index]
    present = {identity(entry): entry for entry in entries}
    for (name, values), part in zip(wanted.items(), parts, strict=True):
        if name not in present:
            entries.append(present.setdefault(name, CommentedMap()))
        entry, everything = present[name], part.model_dump(mode="json")
        # A value that equals the default may be the team's: an impact of 1, or no checks.
        for field in (field for field in everything if field in values or field in entry):
            value = everything[field]
            value = int(value) if type(value) is float and value.is_integer() else value
            _set(entry, field, value if field == "policy" else on_one_line(value))


def _set(mapping: Any, field: str, value: Any) -> None:
    if field not in mapping or mapping[field] != value:
        mapping[field] = value
