{{- if not .Values.existingSecret }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "tracetwin.name" . }}
  labels: {{- include "tracetwin.labels" . | nindent 4 }}
stringData: {{- toYaml .Values.secrets | nindent 2 }}
{{- end }}
