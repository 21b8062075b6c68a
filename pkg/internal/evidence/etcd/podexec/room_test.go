package podexec

import (
	"fmt"
	"strings"
	"testing"
)

func TestRoomIsThatOfTheFullestDiskThatCouldHoldTheData(t *testing.T) {
	disk := func(device, id string, limit, used float64) string {
		const line = "container_fs_%s_bytes{container=\"\",device=%q,id=%q,image=\"\",name=\"\",namespace=\"\",pod=\"\"} %g 1700000000000\n"
		return fmt.Sprintf(line, "limit", device, id, limit) + fmt.Sprintf(line, "usage", device, id, used)
	}
	root := disk("/dev/vda1", "/", 100e9, 10e9)
	for name, c := range map[string]struct {
		metrics string
		want    int64
	}{
		"the kubelet's figure leaves out reserved blocks": {root, 85e9},
		"a disk of its own":               {root + disk("/dev/sdb", "/", 8e9, 7.9e9), 0.1e9},
		"a ZFS data set":                  {root + disk("tank/etcd", "/", 8e9, 7e9), 1e9},
		"memory under the data":           {root + disk("/var/lib/etcd", "/", 1e9, 0.5e9), 0.5e9},
		"memory elsewhere":                {root + disk("/run", "/", 1e9, 0.9e9), 85e9},
		"too empty to hold it":            {root + disk("/dev/vda15", "/", 110e6, 6e6), 85e9},
		"a read-only image":               {root + disk("/dev/loop3", "/", 1e9, 1e9), 85e9},
		"a container's figures":           {root + disk("/dev/vda1", "/kubepods/x", 1e9, 1e9), 85e9},
		"no disk is not reported as room": {"", 0},
	} {
		disks, err := readDisks(strings.NewReader(c.metrics))
		if err != nil {
			t.Fatal(err)
		}
		if got, err := leastRoom(85e9, disks, "/var/lib/etcd", 20e6); got != c.want || (err != nil) != (c.want == 0) {
			t.Errorf("%s: got %d, %v", name, got, err)
		}
	}
}
