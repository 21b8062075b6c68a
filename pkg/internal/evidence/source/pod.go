package source

import corev1 "k8s.io/api/core/v1"

// IsMirror reports whether the pod only stands for one that a kubelet runs from a file.
func IsMirror(pod *corev1.Pod) bool {
	_, isMirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	return isMirror
}
