# Build deploy/Dockerfile, and push it to your registry.
image:
  repository: tracetwin
  tag: ""  # The chart's appVersion, if empty.
  pullPolicy: IfNotPresent
imagePullSecrets: []

# More than one needs PostgreSQL: set config.database to "${DATABASE_URL}".
replicas: 1

# tracetwin.yaml. The chart sets `listen`, and `public_url` from the Ingress.
config:
  database: sqlite:////var/lib/tracetwin/tracetwin.db
  auth:
    token: ${TRACETWIN_TOKEN}
  sources:
    - name: agent
      type: langfuse
      suite: suite.yaml

# Files beside the config. A change is picked up with no restart.
files:
  suite.yaml: |
    checks:
      - {name: short-call, type: MaxTurns, max: 20}

# Environment variables: TRACETWIN_TOKEN, the vendor's keys, SLACK_WEBHOOK_URL, DATABASE_URL.
# Name a Secret that you manage, or give the values here and the chart makes one.
existingSecret: ""
secrets: {}

# Used only with SQLite.
persistence:
  size: 10Gi
  storageClass: ""

ingress:
  enabled: false
  className: ""
  host: tracetwin.example.com
  tlsSecret: ""
  annotations: {}

serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

resources:
  requests: {cpu: 50m, memory: 200Mi}
  limits: {memory: 1Gi}  # Replays run the agent's code in this container too.

nodeSelector: {}
tolerations: []
affinity: {}
