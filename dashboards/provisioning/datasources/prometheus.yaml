# Leave this file out if Grafana already has your Prometheus: the dashboards let you pick any.
apiVersion: 1
datasources:
  - name: Prometheus
    uid: tracetwin-prometheus
    type: prometheus
    access: proxy
    url: http://prometheus:9090
    isDefault: true
