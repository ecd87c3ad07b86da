"""Writes the Grafana dashboards in json/. Run `python -m dashboards.build` after a change."""

import json
from pathlib import Path

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import dashboard as models
from grafana_foundation_sdk.models.common import DataSourceRef

FOLDER = Path(__file__).with_name("json")
PROMETHEUS = DataSourceRef(type_val="prometheus", uid="${datasource}")

SOURCES = 'source=~"$source"'
CHECK = 'source="$source", check="$check"'
# Set by the scrape, so these follow whatever the job is called.
OUR_TARGETS = "and on (job, instance) last_over_time(tracetwin_build_info[1h])"
FIELD = "${__field.labels.%s:percentencode}"


def rate(counter, selector, by=""):
    return f"sum by ({by}) (rate(tracetwin_{counter}{{{selector}}}[$__rate_interval]))"


def total(counter, selector, by=""):
    return f"sum by ({by}) (increase(tracetwin_{counter}{{{selector}}}[$__range]))"


def shared(gauge, selector="", by=""):
    """Every replica reports what is in the database, so it must not be summed."""
    return f"max by ({by}) (tracetwin_{gauge}{{{selector}}})"


def share(counter, selector, part, whole, by="", over=rate):
    counts = [over(counter, f'{selector}, outcome=~"{outcomes}"', by) for outcomes in (part, whole)]
    return f"{counts[0]} / ({counts[1]} > 0)"


def link(title, url):
    return dashboard.DashboardLink(title).type(models.DashboardLinkType.LINK).url(url)


def panel(kind, title, unit, queries, links=()):
    built = kind.Panel().title(title).unit(unit).datasource(PROMETHEUS).min(0)
    for letter, (legend, expression) in zip("ABC", queries.items(), strict=False):
        query = prometheus.Dataquery().ref_id(letter).expr(expression).legend_format(legend)
        built.with_target(query.instant() if kind is stat else query)
    return built.data_links(list(links)) if links else built


def chart(title, unit, queries, *links):
    legend = common.VizLegendOptions().show_legend(True)
    return panel(timeseries, title, unit, queries, links).legend(legend).span(12).height(8)


def figure(title, unit, expression, *links, red_from=None):
    steps = [models.Threshold(color="text")]
    if red_from is not None:
        steps.append(models.Threshold(color="red", value=red_from))
    colours = dashboard.ThresholdsConfig().mode(models.ThresholdsMode.ABSOLUTE).steps(steps)
    built = panel(stat, title, unit, {title: expression}, links).thresholds(colours)
    return built.reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"])).span(6).height(4)


def variable(name, query):
    return (
        dashboard.QueryVariable(name)
        .query(query)
        .datasource(PROMETHEUS)
        .refresh(models.VariableRefresh.ON_TIME_RANGE_CHANGED)
    )


def source_variable():
    return variable("source", "label_values(tracetwin_conversations_total, source)")


def board(uid, title, variables, panels):
    siblings = dashboard.DashboardLink("tracetwin").type(models.DashboardLinkType.DASHBOARDS)
    pages = variable("pages", "label_values(tracetwin_build_info, public_url)")
    built = (
        dashboard.Dashboard(f"tracetwin: {title}")
        .uid(f"tracetwin-{uid}")
        .tags(["tracetwin"])
        .refresh("1m")
        .time("now-24h", "now")
        .link(siblings.tags(["tracetwin"]).keep_time(True))
        .link(link("Open tracetwin", "${pages:raw}/"))
        .with_variable(dashboard.DatasourceVariable("datasource").type("prometheus"))
        .with_variable(pages.hide(models.VariableHide.HIDE_VARIABLE))
    )
    for one in variables:
        built.with_variable(one)
    for number, one in enumerate(panels, 1):
        built.with_panel(one.id(number))
    return built


def quality():
    source, check = FIELD % "source", FIELD % "check"
    to_check = (
        link(
            "This check in depth",
            f"/d/tracetwin-check?var-source={source}&var-check={check}"
            "&${datasource:queryparam}&${__url_time_range}",
        ),
        link("Its failing calls", f"${{pages:raw}}/sources/{source}/checks/{check}"),
    )
    incidents = f"sum({shared('incidents_open', SOURCES, 'source, kind')})"
    conversations = "conversations_total", SOURCES
    judged, every = ("fail", "pass|fail"), "pass|fail|incomplete"
    by_tool = SOURCES, "source, tool"
    tool_errors = (
        f"{rate('tool_errors_total', *by_tool)} / ({rate('tool_calls_total', *by_tool)} > 0)"
    )
    durations = rate("tool_duration_seconds_bucket", SOURCES, "source, tool, le")
    of_check, of_tool = "{{source}}: {{check}}", "{{source}}: {{tool}}"
    by_check = share("verdicts_total", SOURCES, *judged, "source, check")
    by_release = share("release_conversations_total", SOURCES, *judged, "source, release")
    volume = f"60 * {rate(*conversations, 'outcome')}"
    incomplete = share(*conversations, "incomplete", every, over=total)
    return board(
        "quality",
        "agent quality",
        [source_variable().multi(True).include_all(True)],
        [
            figure(
                "Open incidents",
                "none",
                incidents,
                link("Incidents", "${pages:raw}/incidents"),
                red_from=1,
            ),
            figure("Conversations", "short", f"round({total(*conversations)})"),
            figure("Failing a check", "percentunit", share(*conversations, *judged, over=total)),
            figure("Incomplete", "percentunit", incomplete, red_from=0.2),
            chart("Failure rate by check", "percentunit", {of_check: by_check}, *to_check),
            chart("Failing by release", "percentunit", {"{{source}}: {{release}}": by_release}),
            chart(
                "Checks with an incident",
                "none",
                {of_check: shared("check_regressed", SOURCES, "source, check")},
                *to_check,
            ),
            chart("Conversations a minute", "short", {"{{outcome}}": volume}),
            chart(
                "Tool calls a minute",
                "short",
                {of_tool: f"60 * {rate('tool_calls_total', *by_tool)}"},
            ),
            chart("Tool error rate", "percentunit", {of_tool: tool_errors}),
            chart(
                "Tool latency, 95th percentile",
                "s",
                {of_tool: f"histogram_quantile(0.95, {durations})"},
            ),
            chart(
                "Replays an hour",
                "short",
                {"{{status}}": f"3600 * {rate('replays_total', SOURCES, 'status')}"},
            ),
        ],
    )


def one_check():
    page = link("Its failing calls", "${pages:raw}/sources/${source}/checks/${check:percentencode}")
    verdicts, every = ("verdicts_total", CHECK), "pass|fail|skip|error"
    baseline, failing = shared("check_baseline_ratio", CHECK), (*verdicts, "fail", "pass|fail")
    failures = total("verdicts_total", f'{CHECK}, outcome="fail"')
    reach = {
        "applies": share(*verdicts, "pass|fail", every),
        "breaks": share(*verdicts, "error", every),
    }
    releases = rate("release_conversations_total", 'source="$source"', "release")
    checks = variable("check", 'label_values(tracetwin_verdicts_total{source="$source"}, check)')
    return board(
        "check",
        "one check",
        [source_variable(), checks],
        [
            figure(
                "Incident open", "bool_yes_no", shared("check_regressed", CHECK), page, red_from=1
            ),
            figure("Failure rate", "percentunit", share(*failing, over=total), page),
            figure("Baseline", "percentunit", baseline),
            figure("Failures", "short", f"round({failures})", page),
            chart(
                "Failure rate",
                "percentunit",
                {"failing": share(*failing), "baseline": baseline},
                page,
            ),
            chart(
                "Verdicts a minute", "short", {"{{outcome}}": f"60 * {rate(*verdicts, 'outcome')}"}
            ),
            chart("Share of conversations where it", "percentunit", reach),
            chart(
                "Conversations a minute by release", "short", {"{{release}}": f"60 * {releases}"}
            ),
        ],
    )


def health():
    def age(gauge, by="source"):
        return f"time() - {shared(f'{gauge}_timestamp_seconds', by=by)}"

    def shared_rate(counter):
        return f"max by (source) (rate(tracetwin_source_{counter}_total[$__rate_interval]))"

    waiting = shared("outbox_messages", by="channel")
    jobs = {
        "{{task}} failed": f"3600 * {rate('job_failures_total', '', 'task')}",
        "{{task}} overran": f"3600 * {rate('job_overruns_total', '', 'task')}",
    }
    reading = {
        "{{source}} read": shared_rate("spans_read"),
        "{{source}} set aside": shared_rate("rejects"),
    }
    model = {unit: shared(f"model_today_{unit}") for unit in ("calls", "tokens")}
    cpu = f"rate(process_cpu_seconds_total[$__rate_interval]) {OUR_TARGETS}"
    return board(
        "health",
        "the monitor's health",
        [],
        [
            figure("Replicas down", "none", f"sum(1 - (up {OUR_TARGETS}))", red_from=1),
            figure("Without a database", "none", "sum(1 - tracetwin_database_up)", red_from=1),
            figure(
                "On an old config",
                "none",
                "sum(1 - tracetwin_config_last_reload_successful)",
                red_from=1,
            ),
            figure(
                "Sources failing",
                "none",
                f"sum(1 - {shared('source_up', by='source')})",
                link("Overview", "${pages:raw}/"),
                red_from=1,
            ),
            chart("Since the last good poll", "s", {"{{source}}": age("source_last_success")}),
            chart("Lag behind the source", "s", {"{{source}}": age("source_watermark")}),
            chart("Spans a second", "short", reading),
            chart(
                "Backfill done",
                "percentunit",
                {"{{source}}": shared("source_backfill_ratio", by="source")},
            ),
            chart(
                "Waiting", "short", {"{{channel}}": waiting, "replays": shared("replays_waiting")}
            ),
            chart(
                "Oldest waiting message",
                "s",
                {"{{channel}}": f"({age('outbox_oldest', 'channel')}) or 0 * {waiting}"},
            ),
            chart("Model spend today", "currencyUSD", {"dollars": shared("model_today_dollars")}),
            chart("Model use today", "short", model),
            chart("Job trouble an hour", "short", jobs),
            chart(
                "Memory", "bytes", {"{{instance}}": f"process_resident_memory_bytes {OUR_TARGETS}"}
            ),
            chart("Processor", "percentunit", {"{{instance}}": cpu}),
        ],
    )


def files():
    """The text of each dashboard, by file name."""
    texts = {}
    for builder in (quality(), one_check(), health()):
        model = json.loads(JSONEncoder().encode(builder.build()))
        # The SDK gives every variable these keys, which Grafana's schema has for none of ours.
        for one in model["templating"]["list"]:
            for key in ("auto", "auto_min", "auto_count"):
                one.pop(key, None)
        texts[f"{model['uid']}.json"] = json.dumps(model, indent=1, sort_keys=True) + "\n"
    return texts


if __name__ == "__main__":
    for name, text in files().items():
        (FOLDER / name).write_text(text)
