global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

# Docker's DNS gives a service's name one address a replica, so `--scale` needs no change here.
# The alerts and dashboards rely on these job names.
scrape_configs:
  - job_name: taxostream-classifier
    dns_sd_configs: [{names: [classifier], type: A, port: 9471, refresh_interval: 10s}]
  - job_name: taxostream-monitor
    dns_sd_configs: [{names: [monitor], type: A, port: 9471, refresh_interval: 10s}]
  - job_name: taxostream-adjuster
    dns_sd_configs: [{names: [adjuster], type: A, port: 9471, refresh_interval: 10s}]
  - job_name: taxostream-console
    dns_sd_configs: [{names: [console], type: A, port: 9471, refresh_interval: 10s}]
