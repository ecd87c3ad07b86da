{{- define "tracetwin.name" -}}
{{- ternary .Release.Name (printf "%s-tracetwin" .Release.Name) (contains "tracetwin" .Release.Name) | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{- define "tracetwin.selector" -}}
app.kubernetes.io/name: tracetwin
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end -}}

{{- define "tracetwin.labels" -}}
{{ include "tracetwin.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{- define "tracetwin.sqlite" -}}
{{- if hasPrefix "sqlite" .Values.config.database }}true{{ end -}}
{{- end -}}
