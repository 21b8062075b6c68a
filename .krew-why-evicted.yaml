# Generated from plugins.yaml by `make generate`.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: why-evicted
spec:
  description: |
    Says who or what killed, evicted or restarted a pod, also after the pod
    and its node are gone. It reads the cluster, and any logs, audit logs and
    saved objects that you give it. It changes nothing.
  homepage: https://github.com/kubectl-fix/kubectl-fix
  platforms:
  - bin: kubectl-why_evicted
    files:
    - from: kubectl-why_evicted
      to: .
    - from: LICENSE
      to: .
    selector:
      matchLabels:
        arch: amd64
        os: linux
    {{ addURIAndSha "https://github.com/kubectl-fix/kubectl-fix/releases/download/{{ .TagName }}/kubectl-why_evicted_{{ .TagName }}_linux_amd64.tar.gz" .TagName }}
  - bin: kubectl-why_evicted
    files:
    - from: kubectl-why_evicted
      to: .
    - from: LICENSE
      to: .
    selector:
      matchLabels:
        arch: arm64
        os: linux
    {{ addURIAndSha "https://github.com/kubectl-fix/kubectl-fix/releases/download/{{ .TagName }}/kubectl-why_evicted_{{ .TagName }}_linux_arm64.tar.gz" .TagName }}
  - bin: kubectl-why_evicted
    files:
    - from: kubectl-why_evicted
      to: .
    - from: LICENSE
      to: .
    selector:
      matchLabels:
        arch: amd64
        os: darwin
    {{ addURIAndSha "https://github.com/kubectl-fix/kubectl-fix/releases/download/{{ .TagName }}/kubectl-why_evicted_{{ .TagName }}_darwin_amd64.tar.gz" .TagName }}
  - bin: kubectl-why_evicted
    files:
    - from: kubectl-why_evicted
      to: .
    - from: LICENSE
      to: .
    selector:
      matchLabels:
        arch: arm64
        os: darwin
    {{ addURIAndSha "https://github.com/kubectl-fix/kubectl-fix/releases/download/{{ .TagName }}/kubectl-why_evicted_{{ .TagName }}_darwin_arm64.tar.gz" .TagName }}
  - bin: kubectl-why_evicted.exe
    files:
    - from: kubectl-why_evicted.exe
      to: .
    - from: LICENSE
      to: .
    selector:
      matchLabels:
        arch: amd64
        os: windows
    {{ addURIAndSha "https://github.com/kubectl-fix/kubectl-fix/releases/download/{{ .TagName }}/kubectl-why_evicted_{{ .TagName }}_windows_amd64.zip" .TagName }}
  shortDescription: Say who or what killed a pod
  version: {{ .TagName }}
