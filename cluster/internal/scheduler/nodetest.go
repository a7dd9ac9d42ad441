package scheduler

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// keptTests bounds the cache, since each local volume has a test of its own.
const keptTests = 512

// nodeTest is a function of a node's labels that remembers its answers. All the
// pods of a workload, and all the volumes of a zone, share one.
type nodeTest struct {
	evaluate func(*corev1.Node) int64
	answers  []answer
}

type answer struct {
	labelling uint32
	value     int32
}

func (t *nodeTest) of(n *node) int32 {
	if n.id < len(t.answers) && t.answers[n.id].labelling == n.labelling {
		return t.answers[n.id].value
	}
	return t.learn(n)
}

func (t *nodeTest) learn(n *node) int32 {
	if n.id >= len(t.answers) {
		t.answers = append(t.answers, make([]answer, n.id+1-len(t.answers))...)
	}
	t.answers[n.id] = answer{n.labelling, int32(t.evaluate(n.object))}
	return t.answers[n.id].value
}

// passes is true of a nil test.
func (t *nodeTest) passes(n *node) bool { return t == nil || t.of(n) != 0 }

func (c *cache) test(id []byte, compile func() func(*corev1.Node) int64) *nodeTest {
	t := c.tests[string(id)]
	if t == nil {
		if len(c.tests) >= keptTests {
			clear(c.tests)
		}
		t = &nodeTest{evaluate: compile()}
		c.tests[string(id)] = t
	}
	return t
}

func (c *cache) selectorTest(labels map[string]string, required *corev1.NodeSelector) *nodeTest {
	if len(labels) == 0 && required == nil {
		return nil
	}
	id := appendLabels(append(make([]byte, 0, 128), "required"...), labels)
	if required != nil {
		id = append(id, 3)
		for i := range required.NodeSelectorTerms {
			id = appendNodeTerm(id, &required.NodeSelectorTerms[i])
		}
	}
	return c.test(id, func() func(*corev1.Node) int64 { return compileSelector(labels, required) })
}

func compileSelector(labels map[string]string, required *corev1.NodeSelector) func(*corev1.Node) int64 {
	selector := nodeaffinity.NewRequiredNodeAffinity(labels, &corev1.Affinity{
		NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required},
	})
	return func(object *corev1.Node) int64 {
		// A term that does not parse matches nothing.
		if matches, _ := selector.Match(object); matches {
			return 1
		}
		return 0
	}
}

func (c *cache) preferenceTest(terms []corev1.PreferredSchedulingTerm) *nodeTest {
	id := []byte("preferred")
	for i := range terms {
		id = appendNodeTerm(append(id, byte(terms[i].Weight)), &terms[i].Preference)
	}
	return c.test(id, func() func(*corev1.Node) int64 {
		preferences, err := nodeaffinity.NewPreferredSchedulingTerms(terms)
		if err != nil {
			return func(*corev1.Node) int64 { return 0 }
		}
		return preferences.Score
	})
}

func appendNodeTerm(id []byte, term *corev1.NodeSelectorTerm) []byte {
	for _, requirements := range [...][]corev1.NodeSelectorRequirement{term.MatchExpressions, term.MatchFields} {
		for _, required := range requirements {
			id = appendWords(appendWords(id, required.Key, string(required.Operator)), required.Values...)
		}
		id = append(id, 2)
	}
	return id
}

// namedNodes returns the nodes that a selector insists on by name, as that of a
// DaemonSet's pod does, or nil if it leaves any term open.
func namedNodes(required *corev1.NodeSelector) []string {
	if required == nil {
		return nil
	}
	var names []string
	for _, term := range required.NodeSelectorTerms {
		at := slices.IndexFunc(term.MatchFields, func(field corev1.NodeSelectorRequirement) bool {
			return field.Key == metav1.ObjectNameField && field.Operator == corev1.NodeSelectorOpIn
		})
		if at < 0 {
			return nil
		}
		names = append(names, term.MatchFields[at].Values...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
