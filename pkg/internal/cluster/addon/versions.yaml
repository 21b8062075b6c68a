# Which minor versions of an add-on are made for which of Kubernetes 1.x.
# A version that is not listed gets no verdict.
#
#   images     repositories, without their registry
#   strict     outside its range it is unsupported; otherwise it is only untested
#   patchable  its project's repository, if changing the image's tag can be the whole upgrade
#   chart      its Helm chart
#   manifest   where its plain manifest is published
#   caution    what to know about an upgrade
#   releases   oldest first:
#     from, to   the range; a missing end is open
#     newest     a full version to suggest
#     chart      the chart's version that installs it
#     breaks     what is known to fail past the range
#   source     the repository, and the file or folder in it

- name: cluster-autoscaler
  images: [cluster-autoscaler]
  strict: true
  patchable: registry.k8s.io/autoscaling/cluster-autoscaler
  source: kubernetes/autoscaler cluster-autoscaler/README.md
  releases:
  - {minor: "1.16", from: 16, to: 16, newest: 1.16.7}
  - {minor: "1.17", from: 17, to: 17, newest: 1.17.4}
  - {minor: "1.18", from: 18, to: 18}
  - {minor: "1.19", from: 19, to: 19}
  - {minor: "1.20", from: 20, to: 20, newest: 1.20.3}
  - {minor: "1.21", from: 21, to: 21, newest: 1.21.3}
  - {minor: "1.22", from: 22, to: 22, newest: 1.22.3}
  - {minor: "1.23", from: 23, to: 23, newest: 1.23.1}
  - {minor: "1.24", from: 24, to: 24, newest: 1.24.3}
  - {minor: "1.25", from: 25, to: 25, newest: 1.25.3}
  - {minor: "1.26", from: 26, to: 26, newest: 1.26.8}
  - {minor: "1.27", from: 27, to: 27, newest: 1.27.8}
  - {minor: "1.28", from: 28, to: 28, newest: 1.28.7}
  - {minor: "1.29", from: 29, to: 29, newest: 1.29.5}
  - {minor: "1.30", from: 30, to: 30, newest: 1.30.7}
  - {minor: "1.31", from: 31, to: 31, newest: 1.31.5}
  - {minor: "1.32", from: 32, to: 32, newest: 1.32.7}
  - {minor: "1.33", from: 33, to: 33, newest: 1.33.6}
  - {minor: "1.34", from: 34, to: 34, newest: 1.34.5}
  - {minor: "1.35", from: 35, to: 35, newest: 1.35.2}
  - {minor: "1.36", from: 36, to: 36, newest: 1.36.1}

- name: metrics-server
  images: [metrics-server]
  chart: metrics-server/metrics-server
  manifest: https://github.com/kubernetes-sigs/metrics-server/releases/download/v{version}/components.yaml
  caution: A new image alone lacks the permission nodes/metrics, and may listen on another port.
  source: kubernetes-sigs/metrics-server README.md, charts/metrics-server
  releases:
  - {minor: "0.3", from: 8, to: 21, breaks: "it checks callers with v1beta1 access reviews, which Kubernetes 1.22 removed, so it answers only system:masters"}
  - {minor: "0.4", from: 8}
  - {minor: "0.5", from: 8}
  - {minor: "0.6", from: 19, newest: 0.6.4, chart: 3.11.0}
  - {minor: "0.7", from: 27, newest: 0.7.2, chart: 3.12.2}
  - {minor: "0.8", from: 31, newest: 0.8.1, chart: 3.13.1}
  - {minor: "0.9", from: 34}

- name: kube-proxy
  images: [kube-proxy]
  strict: true
  source: kubernetes/website content/en/releases/version-skew-policy.md
  releases:
  - {minor: "1.16", from: 16, to: 18}
  - {minor: "1.17", from: 17, to: 19}
  - {minor: "1.18", from: 18, to: 20}
  - {minor: "1.19", from: 19, to: 21}
  - {minor: "1.20", from: 20, to: 22}
  - {minor: "1.21", from: 21, to: 23}
  - {minor: "1.22", from: 22, to: 24}
  - {minor: "1.23", from: 23, to: 25}
  - {minor: "1.24", from: 24, to: 26}
  - {minor: "1.25", from: 25, to: 28}
  - {minor: "1.26", from: 26, to: 29}
  - {minor: "1.27", from: 27, to: 30}
  - {minor: "1.28", from: 28, to: 31}
  - {minor: "1.29", from: 29, to: 32}
  - {minor: "1.30", from: 30, to: 33}
  - {minor: "1.31", from: 31, to: 34}
  - {minor: "1.32", from: 32, to: 35}
  - {minor: "1.33", from: 33, to: 36}
  - {minor: "1.34", from: 34, to: 37}
  - {minor: "1.35", from: 35, to: 38}
  - {minor: "1.36", from: 36, to: 39}
  - {minor: "1.37", from: 37, to: 40}

- name: cloud-provider-aws
  images: [provider-aws/cloud-controller-manager]
  strict: true
  source: kubernetes/cloud-provider-aws README.md
  releases:
  - {minor: "1.20", from: 20, to: 20}
  - {minor: "1.21", from: 21, to: 21}
  - {minor: "1.22", from: 22, to: 22}
  - {minor: "1.23", from: 23, to: 23}
  - {minor: "1.24", from: 24, to: 24}
  - {minor: "1.25", from: 25, to: 25}
  - {minor: "1.26", from: 26, to: 26}
  - {minor: "1.27", from: 27, to: 27}
  - {minor: "1.28", from: 28, to: 28}
  - {minor: "1.29", from: 29, to: 29}
  - {minor: "1.30", from: 30, to: 30}
  - {minor: "1.31", from: 31, to: 31}
  - {minor: "1.32", from: 32, to: 32}
  - {minor: "1.33", from: 33, to: 33}
  - {minor: "1.34", from: 34, to: 34}
  - {minor: "1.35", from: 35, to: 35}
  - {minor: "1.36", from: 36, to: 36}

- name: descheduler
  images: [descheduler]
  source: kubernetes-sigs/descheduler README.md
  releases:
  - {minor: "0.20", from: 18, to: 20}
  - {minor: "0.21", from: 19, to: 21}
  - {minor: "0.22", from: 20, to: 22}
  - {minor: "0.23", from: 21, to: 23}
  - {minor: "0.24", from: 22, to: 24}
  - {minor: "0.25", from: 23, to: 25}
  - {minor: "0.26", from: 24, to: 26}
  - {minor: "0.27", from: 25, to: 27}
  - {minor: "0.28", from: 26, to: 28}
  - {minor: "0.29", from: 27, to: 29}
  - {minor: "0.30", from: 28, to: 30}
  - {minor: "0.31", from: 29, to: 31}
  - {minor: "0.32", from: 30, to: 32}
  - {minor: "0.33", from: 31, to: 33}
  - {minor: "0.34", from: 32, to: 34}
  - {minor: "0.35", from: 33, to: 35}
  - {minor: "0.36", from: 34, to: 36}

- name: kube-state-metrics
  images: [kube-state-metrics]
  source: kubernetes/kube-state-metrics README.md
  releases:
  - {minor: "2.10", from: 27, to: 27}
  - {minor: "2.11", from: 28, to: 28}
  - {minor: "2.12", from: 29, to: 29}
  - {minor: "2.13", from: 30, to: 30}
  - {minor: "2.14", from: 31, to: 31}
  - {minor: "2.15", from: 32, to: 32}
  - {minor: "2.16", from: 32, to: 32}
  - {minor: "2.17", from: 33, to: 33}
  - {minor: "2.18", from: 34, to: 34}
  - {minor: "2.19", from: 35, to: 35}
  - {minor: "2.20", from: 36, to: 36}

- name: Karpenter
  images: [karpenter/controller]
  source: aws/karpenter-provider-aws website/content/en/docs/upgrading/compatibility.md
  releases:
  - {minor: "0.37", to: 30}
  - {minor: "1.0", to: 31}
  - {minor: "1.1", to: 31}
  - {minor: "1.2", to: 32}
  - {minor: "1.3", to: 32}
  - {minor: "1.4", to: 32}
  - {minor: "1.5", to: 33}
  - {minor: "1.6", to: 34}
  - {minor: "1.7", to: 34}
  - {minor: "1.8", to: 34}
  - {minor: "1.9", to: 35}
  - {minor: "1.10", to: 35}
  - {minor: "1.11", to: 35}
  - {minor: "1.12", to: 35}
  - {minor: "1.13", to: 36}
  - {minor: "1.14", to: 36}

- name: ingress-nginx
  images: [ingress-nginx/controller]
  source: kubernetes/ingress-nginx README.md
  releases:
  - {minor: "1.9", from: 25, to: 29}
  - {minor: "1.10", from: 26, to: 30}
  - {minor: "1.11", from: 26, to: 30}
  - {minor: "1.12", from: 28, to: 32}
  - {minor: "1.13", from: 29, to: 33}
  - {minor: "1.14", from: 30, to: 34}
  - {minor: "1.15", from: 31, to: 35}

- name: cert-manager
  images: [cert-manager-controller, cert-manager-webhook, cert-manager-cainjector]
  source: cert-manager/website content/docs/releases/README.md
  releases:
  - {minor: "1.14", from: 24, to: 31}
  - {minor: "1.15", from: 25, to: 32}
  - {minor: "1.16", from: 25, to: 32}
  - {minor: "1.17", from: 29, to: 33}
  - {minor: "1.18", from: 29, to: 33}
  - {minor: "1.19", from: 31, to: 35}
  - {minor: "1.20", from: 32, to: 35}
  - {minor: "1.21", from: 33, to: 36}

- name: KEDA
  images: [kedacore/keda, keda-metrics-apiserver, keda-admission-webhooks]
  source: kedacore/keda-docs content/docs, operate/cluster.md
  releases:
  - {minor: "2.12", from: 26, to: 28}
  - {minor: "2.13", from: 27, to: 29}
  - {minor: "2.14", from: 27, to: 29}
  - {minor: "2.15", from: 28, to: 30}
  - {minor: "2.16", from: 29, to: 31}
  - {minor: "2.17", from: 30, to: 32}
  - {minor: "2.18", from: 31, to: 33}
  - {minor: "2.19", from: 32, to: 34}
  - {minor: "2.20", from: 33, to: 35}
