{{- if include "tracetwin.sqlite" . }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ include "tracetwin.name" . }}
  labels: {{- include "tracetwin.labels" . | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.persistence.storageClass }}
  storageClassName: {{ . }}
  {{- end }}
  resources:
    requests:
      storage: {{ .Values.persistence.size }}
{{- end }}
