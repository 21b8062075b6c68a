package files

import (
	"bytes"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence"
)

// queue lets a sink work on another processor while the file is read on. The records keep their order.
type queue struct {
	evidence.Sink
	batch   []func()
	size    int
	batches chan []func()
	done    chan struct{}
}

func newQueue(sink evidence.Sink) *queue {
	q := &queue{Sink: sink, batches: make(chan []func(), 8), done: make(chan struct{})}
	go func() {
		defer close(q.done)
		for batch := range q.batches {
			for _, deliver := range batch {
				deliver()
			}
		}
	}()
	return q
}

// add sends records on in batches, as waking the other side for each would cost more than it saves.
func (q *queue) add(size int, deliver func()) {
	const leastSize = 4 << 10
	q.batch, q.size = append(q.batch, deliver), q.size+max(size, leastSize)
	if q.size >= bufferBytes {
		q.batches <- q.batch
		q.batch, q.size = nil, 0
	}
}

// close returns when the sink has every record.
func (q *queue) close() {
	q.batches <- q.batch
	close(q.batches)
	<-q.done
}

// Object counts as a whole batch, as its size is not known.
func (q *queue) Object(object evidence.Object) { q.add(bufferBytes, func() { q.Sink.Object(object) }) }

func (q *queue) Log(line evidence.LogLine) { q.add(len(line.Message), func() { q.Sink.Log(line) }) }

func (q *queue) Request(request evidence.Request) {
	if trimmer, trims := q.Sink.(evidence.Trimmer); trims { // on this side, which has less to do
		request.Response = trimmer.Trim(request.Call, request.Response)
	}
	request.Body, request.Response = bytes.Clone(request.Body), bytes.Clone(request.Response) // they are parts of the line being read
	q.add(len(request.Body)+len(request.Response), func() { q.Sink.Request(request) })
}
