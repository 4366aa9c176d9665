apiVersion: 1
providers:
  - name: taxostream
    folder: taxostream
    type: file
    options: {path: /etc/grafana/dashboards}
