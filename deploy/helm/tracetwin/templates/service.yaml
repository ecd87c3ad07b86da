apiVersion: v1
kind: Service
metadata:
  name: {{ include "tracetwin.name" . }}
  labels: {{- include "tracetwin.labels" . | nindent 4 }}
spec:
  selector: {{- include "tracetwin.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 8470, targetPort: http}
