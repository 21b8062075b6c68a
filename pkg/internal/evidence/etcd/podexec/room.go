package podexec

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/etcd"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/kube"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/parallel"
)

// walBytes is the least that etcd's write-ahead log takes up.
const walBytes = 64_000_000

// Room implements etcd.Reader. The pod has no df, and the kubelet does not say
// which disk holds the data folder, which often has one of its own. So this is
// the least free space on any disk that is full enough to be holding it.
func (c Client) Room(ctx context.Context, route etcd.Route, size int64) (int64, error) {
	if !path.IsAbs(route.Pod.DataDir) {
		return 0, errors.New("its pod names no absolute --data-dir")
	}
	var summary struct {
		Node struct {
			FS struct{ AvailableBytes *int64 }
		}
	}
	var disks map[string]disk
	var errs [2]error
	parallel.Each(len(errs), func(i int) {
		if i == 0 {
			errs[i] = c.askKubelet(ctx, route.Pod.Node, "stats/summary", func(body io.Reader) error { return json.NewDecoder(body).Decode(&summary) })
		} else {
			errs[i] = c.askKubelet(ctx, route.Pod.Node, "metrics/cadvisor", func(body io.Reader) (err error) {
				disks, err = readDisks(body)
				return err
			})
		}
	})
	if err := errors.Join(errs[:]...); err != nil {
		return 0, err
	}
	if summary.Node.FS.AvailableBytes == nil {
		return 0, errors.New("its kubelet does not report free space")
	}
	return leastRoom(*summary.Node.FS.AvailableBytes, disks, route.Pod.DataDir, size)
}

func leastRoom(room int64, disks map[string]disk, folder string, size int64) (int64, error) {
	hasCandidate := false
	for device, each := range disks {
		if mayHold(device, folder) && each.used >= size+walBytes && each.limit > 0 {
			room, hasCandidate = min(room, each.limit-each.used), true
		}
	}
	if !hasCandidate {
		return 0, errors.New("its kubelet reports no disk that could hold etcd's data")
	}
	return room, nil
}

// mayHold rules out read-only images, which are always full, and containers'
// roots. A file system in memory goes by its mount point.
func mayHold(device, folder string) bool {
	switch {
	case device == "/dev/shm" || strings.HasPrefix(device, "/dev/loop") || strings.HasPrefix(device, "overlay"):
		return false
	case path.IsAbs(device) && !strings.HasPrefix(device, "/dev/"):
		return strings.HasPrefix(folder+"/", device+"/")
	default:
		return true
	}
}

func (c Client) askKubelet(ctx context.Context, node, page string, read func(io.Reader) error) error {
	response, err := c.Connection.Send(ctx, kube.Request{
		Method: http.MethodGet, Path: kube.PathOf(source.Nodes.Named("", node)) + "/proxy/" + page, Header: http.Header{"Accept": {"*/*"}},
	})
	if err != nil {
		return fmt.Errorf("nodes/proxy: %w", err)
	}
	defer response.Body.Close()
	return read(response.Body)
}

type disk struct{ limit, used int64 }

// diskPattern matches the machine's own figures, and not a container's.
var diskPattern = regexp.MustCompile(`^container_fs_(limit|usage)_bytes\{.*\bdevice="([^"]+)",id="/",.*\} (\S+)`)

func readDisks(metrics io.Reader) (map[string]disk, error) {
	disks := map[string]disk{}
	lines := bufio.NewScanner(metrics)
	lines.Buffer(nil, 1<<20)
	for lines.Scan() {
		match := diskPattern.FindSubmatch(lines.Bytes())
		if match == nil {
			continue
		}
		value, err := strconv.ParseFloat(string(match[3]), 64)
		if err != nil {
			return nil, err
		}
		each := disks[string(match[2])]
		if string(match[1]) == "limit" {
			each.limit = int64(value)
		} else {
			each.used = int64(value)
		}
		disks[string(match[2])] = each
	}
	return disks, lines.Err()
}
