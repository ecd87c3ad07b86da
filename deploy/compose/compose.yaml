# Put TRACETWIN_TOKEN, POSTGRES_PASSWORD, GRAFANA_PASSWORD and the vendor's keys in .env here.
#   docker compose up                 watches the sources of config/tracetwin.yaml
#   docker compose --profile demo up demo prometheus grafana
#                                     runs the sample agent through a real Phoenix instead
name: tracetwin

x-tracetwin: &tracetwin
  build: {context: ../.., dockerfile: deploy/Dockerfile}
  image: tracetwin
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  init: true
  stop_grace_period: 30s
  ports: ["127.0.0.1:8470:8470"]

services:
  tracetwin:
    <<: *tracetwin
    restart: unless-stopped
    env_file: [{path: .env, required: false}]
    environment:
      TRACETWIN_TOKEN: ${TRACETWIN_TOKEN:?make one with openssl rand -hex 32}
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["./config:/etc/tracetwin:ro"]
    depends_on:
      postgres: {condition: service_healthy}

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: tracetwin
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=tracetwin]
      interval: 3s

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    volumes: ["../prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in .env}
    volumes:
      - ../../dashboards/provisioning:/etc/grafana/provisioning:ro
      - ../../dashboards/json:/var/lib/grafana/dashboards/tracetwin:ro
      - grafana:/var/lib/grafana
    ports: ["127.0.0.1:3000:3000"]

  phoenix:
    profiles: [demo]
    image: arizephoenix/phoenix:version-20.26.1
    environment:
      PHOENIX_TELEMETRY_ENABLED: "false"
    ports: ["127.0.0.1:6006:6006"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:6006/healthz')"]
      interval: 3s
      retries: 40

  demo:
    <<: *tracetwin
    profiles: [demo]
    command: [demo, --phoenix, "http://phoenix:6006", --listen, "0.0.0.0:8470", --stay, "86400"]
    environment:
      TRACETWIN_TOKEN: ${TRACETWIN_TOKEN:?make one with openssl rand -hex 32}
    networks:
      default: {aliases: [tracetwin]}  # Where Prometheus looks.
    depends_on:
      phoenix: {condition: service_healthy}

volumes:
  postgres:
  prometheus:
  grafana:
