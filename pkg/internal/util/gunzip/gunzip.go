// Package gunzip reads a file that may or may not be compressed.
package gunzip

import (
	"bufio"
	"compress/gzip"
	"fmt"
	"io"
)

const (
	magic = "\x1f\x8b"
	// maxLayers allows for a download that compressed a compressed file.
	maxLayers = 2
)

// ErrTooManyLayers is the error for gzip inside gzip inside gzip.
var ErrTooManyLayers = fmt.Errorf("it has more than %d layers of gzip, which is the limit", maxLayers)

// NewReader undoes gzip, if there is any. Guard may be nil. It wraps the output of each layer, and can limit it.
func NewReader(from io.Reader, guard func(io.Reader) io.Reader) (io.Reader, error) {
	for layers := 0; ; layers++ {
		// The buffer is small, so that a guard's count of packed bytes does not run ahead.
		buffered := bufio.NewReader(from)
		start, _ := buffered.Peek(len(magic)) // a failure shows again in the first read
		if string(start) != magic {
			return buffered, nil
		}
		if layers == maxLayers {
			return nil, ErrTooManyLayers
		}
		unpacked, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, fmt.Errorf("the file is damaged: %w", err)
		}
		from = unpacked
		if guard != nil {
			from = guard(unpacked)
		}
	}
}
