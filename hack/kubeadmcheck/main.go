// Command kubeadmcheck says so if the kubeadm tier will be skipped, which `go test` shows only with -v.
package main

import (
	"fmt"

	"github.com/kubectl-fix/kubectl-fix/hack/internal/lab"
)

func main() {
	if obstacle := lab.CheckKubeadm(); obstacle != nil {
		fmt.Println(lab.SkippedKubeadm(obstacle))
	}
}
