# Build from the repository's root: docker build -f deploy/Dockerfile -t tracetwin .
# CEL's wheels need glibc, so Alpine won't do.
FROM python:3.12-slim-bookworm AS build
WORKDIR /src
COPY requirements/ requirements/
COPY pyproject.toml README.md ./
COPY evaluators/ evaluators/
COPY connectors/ connectors/
COPY monitor/ monitor/
ARG EXTRAS=langfuse,langsmith,phoenix,postgres,parquet,models
RUN python -m venv /opt/tracetwin \
 && /opt/tracetwin/bin/pip install --no-cache-dir --constraint requirements/dev.txt ".[${EXTRAS}]"

FROM python:3.12-slim-bookworm
RUN useradd --uid 10001 --no-log-init --create-home --home-dir /var/lib/tracetwin tracetwin
COPY --from=build /opt/tracetwin /opt/tracetwin
ENV PATH=/opt/tracetwin/bin:$PATH PYTHONUNBUFFERED=1
USER 10001
WORKDIR /var/lib/tracetwin
VOLUME /var/lib/tracetwin
EXPOSE 8470
HEALTHCHECK --start-period=30s CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8470/-/healthy', timeout=5)"]
ENTRYPOINT ["tracetwin"]
CMD ["run", "--config", "/etc/tracetwin/tracetwin.yaml"]
