apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: daskclusters.kubernetes.dask.org
spec:
  group: kubernetes.dask.org
  scope: Namespaced
  names: {plural: daskclusters, singular: daskcluster, kind: DaskCluster}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
    additionalPrinterColumns:
    - {name: Status, type: string, jsonPath: .status.phase}
