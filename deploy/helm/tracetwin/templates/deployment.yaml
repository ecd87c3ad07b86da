{{- $sqlite := include "tracetwin.sqlite" . -}}
{{- if and $sqlite (gt (int .Values.replicas) 1) -}}
{{- fail "several replicas need PostgreSQL: set config.database" -}}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "tracetwin.name" . }}
  labels: {{- include "tracetwin.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    # A second daemon on one SQLite file is refused, so the old pod must go first.
    type: {{ if $sqlite }}Recreate{{ else }}RollingUpdate{{ end }}
  selector:
    matchLabels: {{- include "tracetwin.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "tracetwin.labels" . | nindent 8 }}
      annotations:
        # The environment is read only at start.
        checksum/secrets: {{ toYaml .Values.secrets | sha256sum }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false  # A service named phoenix would otherwise set PHOENIX_PORT.
      imagePullSecrets: {{- toYaml .Values.imagePullSecrets | nindent 8 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch  # Keeps the database private to its owner.
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: tracetwin
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          envFrom:
            - secretRef:
                name: {{ .Values.existingSecret | default (include "tracetwin.name" .) }}
          ports:
            - {name: http, containerPort: 8470}
          startupProbe:
            httpGet: {path: /-/healthy, port: http}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /-/healthy, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /-/ready, port: http}
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources: {{- toYaml .Values.resources | nindent 12 }}
          volumeMounts:
            - {name: config, mountPath: /etc/tracetwin, readOnly: true}
            - {name: data, mountPath: /var/lib/tracetwin}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap:
            name: {{ include "tracetwin.name" . }}
        - name: tmp
          emptyDir: {}
        - name: data
          {{- if $sqlite }}
          persistentVolumeClaim:
            claimName: {{ include "tracetwin.name" . }}
          {{- else }}
          emptyDir: {}
          {{- end }}
      nodeSelector: {{- toYaml .Values.nodeSelector | nindent 8 }}
      tolerations: {{- toYaml .Values.tolerations | nindent 8 }}
      affinity: {{- toYaml .Values.affinity | nindent 8 }}
