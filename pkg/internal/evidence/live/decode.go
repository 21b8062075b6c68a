package live

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/kube"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
)

const (
	protobufType = "application/vnd.kubernetes.protobuf"
	// maxObjectBytes is far above what etcd stores.
	maxObjectBytes = 64 << 20
)

var errNotAList = errors.New("the answer is not a list")

// decodeList streams one page, so that memory does not grow with its size,
// and returns the token of the next. client-go would hold the page twice over.
func decodeList(response *kube.Response, visit func(source.Decode) error) (next string, err error) {
	if strings.HasPrefix(response.ContentType, protobufType) {
		next, err = decodeProtobufList(response.Body, visit)
	} else {
		next, err = decodeJSONList(response.Body, visit)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = fmt.Errorf("the answer was cut short: %w", io.ErrUnexpectedEOF)
	}
	return next, err
}

func decodeJSONList(body io.Reader, visit func(source.Decode) error) (string, error) {
	decoder := json.NewDecoder(body)
	if opening, err := decoder.Token(); err != nil || opening != json.Delim('{') {
		return "", errors.Join(errNotAList, err)
	}
	var metadata metav1.ListMeta
	hasItems := false
	for decoder.More() {
		key, err := decoder.Token()
		if err != nil {
			return "", err
		}
		switch key {
		case "metadata":
			err = decoder.Decode(&metadata)
		case "items":
			hasItems, err = true, decodeJSONItems(decoder, visit)
		default:
			err = decoder.Decode(new(json.RawMessage))
		}
		if err != nil {
			return "", err
		}
	}
	if _, err := decoder.Token(); err != nil {
		return "", err
	}
	if !hasItems {
		return "", errNotAList
	}
	return metadata.Continue, nil
}

func decodeJSONItems(decoder *json.Decoder, visit func(source.Decode) error) error {
	opening, err := decoder.Token()
	if err != nil || opening == nil {
		return err
	}
	if opening != json.Delim('[') {
		return errNotAList
	}
	for decoder.More() {
		if err := visit(decoder.Decode); err != nil {
			return err
		}
	}
	_, err = decoder.Token()
	return err
}

// Field numbers in runtime.Unknown, and in every list type.
const (
	envelopeRaw  = 2
	listMetadata = 1
	listItem     = 2
)

var readers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, 64<<10) }}

func decodeProtobufList(body io.Reader, visit func(source.Decode) error) (string, error) {
	buffered := readers.Get().(*bufio.Reader) //nolint:forcetypeassert // nothing else is stored
	defer readers.Put(buffered)
	buffered.Reset(body)
	wire := &wireReader{from: buffered}

	if magic, err := wire.bytes(uint64(len(kube.ProtobufMagic))); err != nil || string(magic) != kube.ProtobufMagic {
		return "", errors.Join(errNotAList, err)
	}
	for {
		field, size, err := wire.field()
		if err != nil {
			return "", err
		}
		if field == envelopeRaw {
			return decodeProtobufItems(wire, wire.offset+size, visit)
		}
		if _, err := wire.bytes(size); err != nil {
			return "", err
		}
	}
}

func decodeProtobufItems(wire *wireReader, end uint64, visit func(source.Decode) error) (string, error) {
	var metadata metav1.ListMeta
	var message []byte
	decode := func(into any) error {
		if typed, ok := into.(source.Protobuf); ok {
			return typed.Unmarshal(message)
		}
		return fmt.Errorf("%T cannot be decoded from protobuf", into)
	}
	for wire.offset < end {
		field, size, err := wire.field()
		if err == nil {
			message, err = wire.bytes(size)
		}
		switch {
		case err != nil:
		case field == listMetadata:
			err = metadata.Unmarshal(message)
		case field == listItem:
			err = visit(decode)
		}
		if err != nil {
			return "", err
		}
	}
	// Reading to the end lets an HTTP/1 connection be used again.
	_, _ = wire.from.Discard(1 << 10)
	return metadata.Continue, nil
}

// wireReader reads length-delimited fields, which is all that lists have.
type wireReader struct {
	from   *bufio.Reader
	offset uint64
	buffer []byte
}

func (w *wireReader) ReadByte() (byte, error) {
	w.offset++
	return w.from.ReadByte()
}

func (w *wireReader) field() (number, size uint64, err error) {
	const lengthDelimited = 2
	tag, err := binary.ReadUvarint(w)
	if err != nil {
		return 0, 0, err
	}
	if tag&7 != lengthDelimited {
		return 0, 0, errNotAList
	}
	size, err = binary.ReadUvarint(w)
	return tag >> 3, size, err
}

// bytes returns a slice that the next call overwrites.
func (w *wireReader) bytes(size uint64) ([]byte, error) {
	if size > maxObjectBytes {
		return nil, fmt.Errorf("the answer holds an object of %d bytes", size)
	}
	w.offset += size
	w.buffer = slices.Grow(w.buffer[:0], int(size))[:size]
	_, err := io.ReadFull(w.from, w.buffer)
	return w.buffer, err
}
