{{- $config := merge (dict "listen" "0.0.0.0:8470") .Values.config -}}
{{- if .Values.ingress.enabled -}}
{{- $scheme := ternary "https" "http" (not (empty .Values.ingress.tlsSecret)) -}}
{{- $config = merge $config (dict "public_url" (printf "%s://%s" $scheme .Values.ingress.host)) -}}
{{- end -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "tracetwin.name" . }}
  labels: {{- include "tracetwin.labels" . | nindent 4 }}
data:
  tracetwin.yaml: | {{- toYaml $config | nindent 4 }}
  {{- with .Values.files }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
