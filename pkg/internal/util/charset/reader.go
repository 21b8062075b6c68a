package charset

import (
	"bufio"
	"bytes"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader is ToUTF8 for a stream. UTF-8 passes through at no cost, with its byte order mark.
func NewReader(from *bufio.Reader) io.Reader {
	start, _ := from.Peek(2) // a failure shows again in the first read
	var order unicode.Endianness
	switch {
	case len(start) < 2:
		return from
	case bytes.Equal(start, []byte{0xff, 0xfe}) || (start[0] != 0 && start[1] == 0):
		order = unicode.LittleEndian
	case bytes.Equal(start, []byte{0xfe, 0xff}) || (start[0] == 0 && start[1] != 0):
		order = unicode.BigEndian
	default:
		return from
	}
	return transform.NewReader(from, unicode.UTF16(order, unicode.UseBOM).NewDecoder())
}
