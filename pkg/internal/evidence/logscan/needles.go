package logscan

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sync"
)

// gram is how many of a needle's first bytes are indexed. No needle is shorter.
const gram = 4

type needleIndex [1 << 12][]int

// needles finds the signatures by the start of their needles, so that a line is read once and not once for each.
var needles = sync.OnceValue(func() *needleIndex {
	index := &needleIndex{}
	for i, each := range signatures() {
		slot := slotOf(each.Needle)
		index[slot] = append(index[slot], i)
	}
	return index
})

func slotOf(text []byte) uint32 {
	const goldenRatio = 2654435761
	return binary.LittleEndian.Uint32(text) * goldenRatio >> 20
}

// withNeedleIn returns the positions of the signatures whose needle the line holds, in order.
func withNeedleIn(line []byte) (found []int) {
	index, all := needles(), signatures()
	for at := 0; at+gram <= len(line); at++ {
		for _, i := range index[slotOf(line[at:])] {
			if bytes.HasPrefix(line[at:], all[i].Needle) && !slices.Contains(found, i) {
				found = append(found, i)
			}
		}
	}
	slices.Sort(found)
	return found
}
