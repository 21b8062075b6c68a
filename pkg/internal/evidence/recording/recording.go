// Package recording appends objects to a file, one JSON line each, so that
// whatever was written survives the end of the process.
package recording

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/redact"
)

// File is an open recording. It is safe for concurrent use.
type File struct {
	mutex sync.Mutex
	file  *os.File
	err   error
}

// Open creates a recording or continues one. It refuses to add to any other file.
func Open(path string) (*File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, fmt.Errorf("cannot record: %w", err)
	}
	if err := prepare(file); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot record to %s: %w", path, err), file.Close())
	}
	return &File{file: file}, nil
}

func prepare(file *os.File) error {
	info, err := file.Stat()
	if err != nil || info.Size() == 0 || !info.Mode().IsRegular() {
		return err
	}
	if !isRecording(file) {
		return errors.New("it holds something other than a recording in this format, and was left as it is")
	}
	last := make([]byte, 1)
	if _, err := file.ReadAt(last, info.Size()-1); err != nil || last[0] == '\n' {
		return err
	}
	_, err = file.WriteString("\n") // the last run was killed in the middle of a line
	return err
}

// isRecording goes by the first whole line. Those before it may have been cut short.
func isRecording(file *os.File) bool {
	const opening, enough = `{"apiVersion":`, 4 << 20
	start, err := io.ReadAll(io.NewSectionReader(file, 0, enough))
	for line := range bytes.Lines(start) {
		line = bytes.TrimSuffix(line, []byte("\n"))
		if json.Valid(line) {
			return bytes.Contains(line, fmt.Appendf(nil, "%q:%q", evidence.FormatAnnotation, evidence.Format))
		}
		if len(line) == 0 || !strings.HasPrefix(opening, string(line[:min(len(line), len(opening))])) {
			return false
		}
	}
	return err == nil
}

// Append writes the object at once. After a failure it writes nothing more, and Err says why.
func (f *File) Append(object evidence.Object) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.err != nil || f.isItself(object.Origin.File) {
		return
	}
	line, err := encode(object)
	if err == nil {
		_, err = f.file.Write(append(line, '\n'))
	}
	if err != nil {
		f.err = fmt.Errorf("cannot record to %s: %w", f.file.Name(), err)
	}
}

func (f *File) isItself(path string) bool {
	if path == "" {
		return false
	}
	own, ownErr := f.file.Stat()
	other, otherErr := os.Stat(path)
	return ownErr == nil && otherErr == nil && os.SameFile(own, other)
}

// Err is the first failure to write.
func (f *File) Err() error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.err
}

// Close returns any failure to write, too.
func (f *File) Close() error { return errors.Join(f.Err(), f.file.Close()) }

func encode(object evidence.Object) ([]byte, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object.Value)
	if err != nil {
		return nil, err
	}
	value := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(content)}
	value.SetKind(object.Kind)
	if value.GetAPIVersion() == "" || object.Kind == "Event" {
		value.SetAPIVersion(apiVersionOf(object.Kind))
	}
	redact.ForRecording(value)
	annotations := map[string]string{evidence.FormatAnnotation: evidence.Format}
	if !object.Seen.IsZero() {
		annotations[evidence.SeenAnnotation] = object.Seen.UTC().Format(time.RFC3339Nano)
	}
	if object.Gone {
		annotations[evidence.GoneAnnotation] = "true"
	}
	maps.Copy(annotations, value.GetAnnotations())
	value.SetAnnotations(annotations)
	return json.Marshal(value.Object)
}

var workloadVersions = map[string]string{
	"Deployment": "apps/v1", "ReplicaSet": "apps/v1", "StatefulSet": "apps/v1", "DaemonSet": "apps/v1", "ControllerRevision": "apps/v1",
	"Job": "batch/v1", "CronJob": "batch/v1", "HorizontalPodAutoscaler": "autoscaling/v1",
}

func apiVersionOf(kind string) string {
	if version, isWorkload := workloadVersions[kind]; isWorkload {
		return version
	}
	return "v1"
}
