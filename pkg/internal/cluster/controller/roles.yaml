# Words that say what a workload or a container is for, whatever the product.
#
#   role    tool     a general tool that holds broad rights for its own job. The words
#                    are looked for in a workload's name and images.
#           helper   a part that a product runs beside its controller. The words end
#                    a workload's name, or are its component label.
#           sidecar  a container that runs beside the controller, by name or image
#   words   one word, or several that are joined by dashes

- role: tool # delivery
  words: [gitops, argo, argocd, flux, fluxcd, fleet, helm, tiller, kapp, spinnaker, clouddriver, terraform, atlantis, pulumi, harness, octopus, keel, deployer]
- role: tool # builds
  words: [ci, cd, cicd, jenkins, gitlab, github, tekton, drone, buildkite, circleci, teamcity, ci-runner]
- role: tool # backups
  words: [backup, velero, k10, kasten, stash, trilio, k8up]
- role: tool # consoles and remote access
  words: [dashboard, headlamp, portainer, kubesphere, lens, k9s, teleport, kubectl, bastion, konnectivity, tunnelfront]
- role: tool # monitoring and policy
  words: [monitoring, prometheus, grafana, datadog, newrelic, dynatrace, kubecost, fluentd, fluent-bit, falco, trivy, gatekeeper, kyverno]

- role: helper
  words: [webhook, webhooks, admission, cainjector, cert-controller, rbac-manager, tools, toolbox, cli, ui, console, dashboard, exporter, metrics, apiserver, repo-server]

- role: sidecar
  words: [kube-rbac-proxy, istio-proxy, linkerd-proxy, envoy, oauth-proxy, oauth2-proxy, vault-agent, cloud-sql-proxy, fluent-bit, fluentd, filebeat, promtail, config-reloader, otc-container, daprd, sidecar]
