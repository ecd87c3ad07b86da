from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from tracetwin.cli import options
from tracetwin.cli.cases import exit_if_refused
from tracetwin.cli.flow_inputs import FlowInputs
from tracetwin.cli.inputs import privacy_settings
from tracetwin.config import load_config
from tracetwin.flows.building import build_map
from tracetwin.flows.discovery import Discovery
from tracetwin.flows.scenarios.composing import Composer
from tracetwin.flows.scenarios.sampling import Sampler, draw_scenarios, imagine_scenarios
from tracetwin.flows.survey import case_route
from tracetwin.privacy.pseudonyms import key_from
from tracetwin.services.cases.files import MonitoredAgent, write_dataset
from tracetwin.services.cases.masks import Masks, business_of
from tracetwin.services.cases.samples import collected
from tracetwin.support.terminal import print_json, printable, warn
from tracetwin_evaluators.errors import InputError


def scenarios(
    files: options.Files = None,
    budget: Annotated[int, typer.Option(min=1, max=10_000, help="How many to draw.")] = 30,
    seed: Annotated[int, typer.Option(help="The same seed gives the same scenarios.")] = 0,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The dataset to write, or to add to.")
    ] = Path("scenarios"),
    map_path: options.MapPath = None,
    suite: options.SuitePath = None,
    outcomes: options.Outcomes = None,
    source: options.SourceName = None,
    stored: options.Stored = False,
    config: options.ConfigPath = options.DEFAULT_CONFIG,
    since: options.Since = None,
    as_json: options.AsJson = False,
) -> None:
    if not (files or source or map_path) and config.exists():
        first, *others = load_config(config).sources
        source = None if others else first.name
    traffic = FlowInputs(files, source, config, since, stored, suite, map_path, must_exist=True)
    if not (traffic.inputs or traffic.reviewed):
        raise InputError("give files to read, a --source, or a --map that `tracetwin flows` wrote")
    survey = traffic.survey(outcomes)
    privacy = traffic.config.privacy if traffic.config else privacy_settings(config)
    discovery = Discovery(survey, traffic.suite.checks, privacy=privacy)
    flow_map = build_map(discovery, traffic.reviewed)
    if survey.outlines:
        composer = Composer(flow_map, discovery, traffic.suite)
        if unseen := [flow.name for flow in flow_map.flows if flow.name not in composer.available]:
            warn(f"Left out, as no conversation shows it done well: {', '.join(unseen)}")
        sampler = Sampler(flow_map, composer.available, seed)
        drawn = draw_scenarios(composer, sampler, flow_map.failed)
    else:
        drawn = imagine_scenarios(flow_map, seed)
    if not (cases := list(islice(drawn, budget))):
        raise InputError("there is no flow with a passing conversation, or a trigger, to draw from")

    loaded, monitored = traffic.config, traffic.source
    calls = [each.conversation for each in survey.examples()]
    key = key_from([each.conversation for each in survey.examples(1)])
    masks = Masks(key, privacy, business_of(calls, traffic.suite, privacy))
    origin = MonitoredAgent(loaded, monitored) if loaded and monitored else None
    samples = collected(calls, traffic.suite.tools)
    written = write_dataset(output, cases, traffic.suite, masks, origin, traffic=samples)
    for case, path, _ in written.files:
        if as_json:
            line = {"id": path.stem, "file": str(path), "flows": case_route(case)}
            print_json(line | {"description": case.description})
        else:
            print(printable(case.description))
    routes = [set(case_route(case)) for case in cases]
    if missed := [path for path in flow_map.failed if not any(set(path) <= r for r in routes)]:
        warn("These paths have failed, but the budget or the passing traffic does not reach them:")
        warn("\n".join(f"  {', '.join(path)}" for path in missed))
    warn(f"Wrote {len(written.files)} scenarios. Run them with: tracetwin gate {output}")
    traffic.finish()
    exit_if_refused([(case.id, why) for case, why in written.refused])
