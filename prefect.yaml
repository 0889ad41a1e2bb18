# Deployments of both flows for a process work pool. See docs/how-to/prefect.md.
#
#   prefect work-pool create scatwind --type process
#   prefect deploy --all
#   prefect worker start --pool scatwind
#
# The worker runs the scatwind that is installed beside it. Each `config` is a file on the worker's machine,
# and its own [schedule] is not used.

name: scatwind
pull: []

deployments:
  - name: batch
    entrypoint: scatwind.flows.batch.batch
    parameters:
      config: /etc/scatwind/batch.toml
    work_pool:
      name: scatwind
    schedules:
      - interval: 600   # seconds
        slug: feed

  - name: training
    entrypoint: scatwind.flows.training.training
    parameters:
      config: /etc/scatwind/training-flow.toml
    work_pool:
      name: scatwind
    schedules:
      - cron: "0 3 1 * *"   # 03:00 on the first of each month
        timezone: UTC
        slug: monthly
