package files

import (
	"io"
)

// readAhead reads, unpacks and decodes a large file on another processor.
type readAhead struct {
	filled, spare chan []byte
	stop          chan struct{}
	chunk, unread []byte
	// err is set before filled is closed.
	err error
}

func newReadAhead(from io.Reader) *readAhead {
	const chunks = 8
	r := &readAhead{filled: make(chan []byte, chunks), spare: make(chan []byte, chunks), stop: make(chan struct{})}
	for range chunks {
		r.spare <- make([]byte, bufferBytes)
	}
	go func() {
		defer close(r.filled)
		for r.err == nil {
			select {
			case <-r.stop:
				return
			case chunk := <-r.spare:
				r.filled <- r.fill(chunk[:cap(chunk)], from)
			}
		}
	}()
	return r
}

// fill is not io.ReadFull, which gives the error of a gzip that was cut off for any short end.
func (r *readAhead) fill(chunk []byte, from io.Reader) []byte {
	length := 0
	for length < len(chunk) && r.err == nil {
		var n int
		n, r.err = from.Read(chunk[length:])
		length += n
	}
	return chunk[:length]
}

func (r *readAhead) Read(into []byte) (int, error) {
	for len(r.unread) == 0 {
		if r.chunk != nil {
			r.spare <- r.chunk
		}
		var isOpen bool
		if r.chunk, isOpen = <-r.filled; !isOpen {
			return 0, r.err
		}
		r.unread = r.chunk
	}
	n := copy(into, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// close returns when the file is no longer being read.
func (r *readAhead) close() {
	close(r.stop)
	for range r.filled { //nolint:revive // it only waits
	}
}
