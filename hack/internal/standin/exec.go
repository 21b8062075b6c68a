package standin

import (
	"encoding/json"
	"errors"
	"net/http"
	"os/exec"
	"path/filepath"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/remotecommand"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"
)

// execEtcdctl is the kubelet's side of pods/exec. It runs on this machine, and so runs nothing but etcdctl.
func execEtcdctl(bin string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		words := r.URL.Query()[corev1.ExecCommandParam]
		if len(words) == 0 || words[0] != "etcdctl" {
			http.Error(w, "only etcdctl runs here", http.StatusForbidden)
			return
		}
		if _, err := httpstream.Handshake(r, w, []string{remotecommand.StreamProtocolV4Name}); err != nil {
			return
		}
		const count = 3 // the status, standard output and standard error
		opened := make(chan httpstream.Stream, count)
		connection := spdy.NewResponseUpgrader().UpgradeResponse(w, r, func(stream httpstream.Stream, replied <-chan struct{}) error {
			go func() {
				<-replied
				opened <- stream
			}()
			return nil
		})
		if connection == nil {
			return
		}
		defer connection.Close()
		streams := map[string]httpstream.Stream{}
		for range count {
			select {
			case stream := <-opened:
				defer stream.Close()
				streams[stream.Headers().Get(corev1.StreamType)] = stream
			case <-connection.CloseChan():
				return
			}
		}
		command := exec.CommandContext(r.Context(), filepath.Join(bin, "etcdctl"), words[1:]...)
		command.Stdout, command.Stderr = streams[corev1.StreamTypeStdout], streams[corev1.StreamTypeStderr]
		_ = json.NewEncoder(streams[corev1.StreamTypeError]).Encode(statusOf(command.Run()))
	}
}

func statusOf(err error) metav1.Status {
	if err == nil {
		return metav1.Status{Status: metav1.StatusSuccess}
	}
	status := metav1.Status{Status: metav1.StatusFailure, Message: err.Error()}
	if exit, ran := errors.AsType[*exec.ExitError](err); ran {
		status.Reason = remotecommand.NonZeroExitCodeReason
		status.Details = &metav1.StatusDetails{Causes: []metav1.StatusCause{{Type: remotecommand.ExitCodeCauseType, Message: strconv.Itoa(exit.ExitCode())}}}
	}
	return status
}
