# Mount this folder's parent at /etc/grafana/provisioning, and dashboards/json at the path below.
apiVersion: 1
providers:
  - name: tracetwin
    folder: tracetwin
    type: file
    options:
      path: /var/lib/grafana/dashboards/tracetwin
