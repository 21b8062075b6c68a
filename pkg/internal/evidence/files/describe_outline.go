package files

import (
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// outline is a line of a description, with the lines that are indented under it. A nil outline is empty.
type outline struct {
	line, key, value string
	indent           int
	children         []*outline
}

func outlineOf(lines []string) *outline {
	if !slices.ContainsFunc(lines, func(line string) bool { return line[0] == ' ' }) {
		lines = indented(lines)
	}
	open := []*outline{{indent: -1}}
	for _, line := range lines {
		entry := &outline{line: strings.TrimLeft(line, " ")}
		entry.indent = len(line) - len(entry.line)
		key, value, _ := strings.Cut(entry.line, ":")
		entry.key, entry.value = key, strings.TrimSpace(value)
		for open[len(open)-1].indent >= entry.indent {
			open = open[:len(open)-1]
		}
		parent := open[len(open)-1]
		parent.children, open = append(parent.children, entry), append(open, entry)
	}
	return open[0]
}

var (
	// earlyKey is of the object itself only before its containers, which use some of the same words.
	earlyKey     = regexp.MustCompile(`^[A-Z][A-Za-z ]*:`)
	lateKey      = regexp.MustCompile(`^((?:Init |Ephemeral )?Containers|Readiness Gates|Conditions|Volumes|QoS Class|Node-Selectors|Tolerations|Topology Spread Constraints|Addresses|Capacity|Allocatable|System Info|Lease|PodCIDRs?|ProviderID|Non-terminated Pods|Allocated resources|Events):`)
	memberName   = regexp.MustCompile(`^[a-z0-9][a-z0-9-]*:$`)
	containerKey = regexp.MustCompile(`^(Container ID|Image|Image ID|(Host )?Ports?|Command|Args|State|Last State|Ready|Restart Count|Limits|Requests|Liveness|Readiness|Startup|Environment|Environment Variables from|Mounts):`)
)

// indented restores the indentation that a paste into a web page has lost.
func indented(lines []string) (restored []string) {
	section := ""
	for _, line := range lines {
		depth := 1
		hasMembers := strings.HasSuffix(section, "Containers") || section == "Volumes"
		switch key := lateKey.FindStringSubmatch(line); {
		case key != nil:
			section, depth = key[1], 0
		case section == "" && earlyKey.MatchString(line):
			depth = 0
		case !hasMembers || memberName.MatchString(line):
		case section == "Volumes" || containerKey.MatchString(line):
			depth = 2
		default:
			depth = 3
		}
		restored = append(restored, strings.Repeat(" ", depth)+line)
	}
	return restored
}

func (o *outline) child(key string) *outline {
	for _, child := range o.under() {
		if child.key == key {
			return child
		}
	}
	return nil
}

func (o *outline) under() []*outline {
	if o == nil {
		return nil
	}
	return o.children
}

// text is a child's value.
func (o *outline) text(key string) string {
	child := o.child(key)
	if child == nil || child.value == "<none>" || child.value == "<unset>" {
		return ""
	}
	return child.value
}

// list is a child's value and the lines under it.
func (o *outline) list(key string) (items []string) {
	if first := o.text(key); first != "" {
		items = append(items, first)
	}
	for _, more := range o.child(key).under() {
		items = append(items, more.line)
	}
	return items
}

func (o *outline) pairs(key, separator string) map[string]string {
	pairs := map[string]string{}
	for _, item := range o.list(key) {
		if name, value, isPair := strings.Cut(item, separator); isPair {
			pairs[name] = strings.TrimSpace(value)
		}
	}
	return pairs
}

// time is zero for what somebody has blacked out.
func (o *outline) time(key string) metav1.Time { return describedTime(o.text(key)) }

func describedTime(words string) metav1.Time {
	moment, _ := time.Parse(time.RFC1123Z, strings.Join(strings.Fields(words), " "))
	return metav1.NewTime(moment.UTC())
}

func (o *outline) resources(key string) (amounts corev1.ResourceList) {
	for _, entry := range o.child(key).under() {
		if !plainQuantity.MatchString(entry.value) {
			continue
		}
		if amount, err := resource.ParseQuantity(entry.value); err == nil {
			if amounts == nil {
				amounts = corev1.ResourceList{}
			}
			amounts[corev1.ResourceName(entry.key)] = amount
		}
	}
	return amounts
}

// plainQuantity leaves out huge exponents, which would take for ever to print.
var plainQuantity = regexp.MustCompile(`^[\d.]{1,24}([A-Za-z]{0,2}|e\d\d?)$`)

func (o *outline) metadata() metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: o.text("Name"), Namespace: o.text("Namespace"), Labels: o.pairs("Labels", "="), Annotations: o.pairs("Annotations", ":")}
}
