//go:build unix

package direct

import "golang.org/x/sys/unix"

func freeBytes(folder string) (uint64, error) {
	var disk unix.Statfs_t
	err := unix.Statfs(folder, &disk)
	return disk.Bavail * uint64(disk.Bsize), err //nolint:gosec // a block size is positive
}
