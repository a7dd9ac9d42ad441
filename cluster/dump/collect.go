package dump

import (
	"cmp"
	"encoding/json"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/fieldpath"
	"github.com/upsim/upsim/internal/manifest"
	"github.com/upsim/upsim/sim"
)

// collection is what the files of a dump hold.
type collection struct {
	name               string
	copies             map[sim.Key]copyIn
	collected, dropped map[schema.GroupKind]bool
	coverage           coverage
	notes              []Note
	nodes, pods        int
	// firstPods has the first pod of each owner.
	firstPods map[types.UID]*corev1.Pod

	// The file being added: whether it has had objects, and its first doubt.
	file       *file
	hasObjects bool
	doubt      error
}

// copyIn is a copy of an object, and where it was found.
type copyIn struct {
	object kube.Object
	file   *file
	line   int
}

// A batch is large, so that a file with too many pods shows it before any are
// decoded. It is decoded a round at a time, so that pods can share their parts
// before there are many.
const (
	batchBytes  = 192 << 20
	roundPieces = 2048
	pieceCost   = 128
	// largePiece is the size from which pieces are parsed one at a time, since
	// parsing can take a hundred times the memory of the text.
	largePiece = 1 << 20
)

// collect decodes pieces on every core, and adds them up in the order of the
// input, so that neither the result nor the error depends on timing.
func collect(name string, walk func(*walker) error) (*collection, error) {
	c := &collection{
		name: name, copies: map[sim.Key]copyIn{}, firstPods: map[types.UID]*corev1.Pod{},
		collected: map[schema.GroupKind]bool{}, dropped: map[schema.GroupKind]bool{},
	}
	var batch []piece
	var size int
	w := &walker{emit: func(p piece) error {
		if batch, size = append(batch, p), size+pieceCost+len(p.text); size < batchBytes {
			return nil
		}
		err := c.addBatch(batch)
		batch, size = batch[:0], 0
		return err
	}}
	if err := walk(w); err != nil {
		return nil, err
	}
	if err := c.addBatch(batch); err != nil {
		return nil, err
	}
	return c, c.finish(w.archives)
}

func (c *collection) addBatch(batch []piece) error {
	for round := range slices.Chunk(batch, roundPieces) {
		results := make([]decoded, len(round))
		var taken atomic.Int64
		var workers sync.WaitGroup
		var large sync.Mutex
		decode := func(p piece) decoded {
			if len(p.text) > largePiece {
				large.Lock()
				defer large.Unlock()
			}
			return p.decode()
		}
		for range runtime.GOMAXPROCS(0) {
			workers.Go(func() {
				for i := taken.Add(1) - 1; i < int64(len(round)); i = taken.Add(1) - 1 {
					results[i], round[i].text = decode(round[i]), nil
				}
			})
		}
		workers.Wait()
		for i, result := range results {
			if err := c.add(round[i].file, result); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *collection) finish(archives []string) error {
	slices.Sort(archives)
	switch {
	case len(c.copies) == 0 && len(archives) > 0:
		return manifest.Errorf(c.name, 0, "the dump has no objects, only archives; give one of them: %s", some(archives))
	case len(c.copies) == 0:
		return manifest.Errorf(c.name, 0, "the dump has no objects that a rehearsal can use; save one with `upsim snapshot`, or with `kubectl get -A -o yaml`")
	case len(archives) > 0:
		c.notes = append(c.notes, Note{Input, c.name, "archives inside the dump were not opened: " + some(archives)})
	}
	return nil
}

func (c *collection) add(file *file, d decoded) error {
	if file != c.file {
		c.file, c.hasObjects, c.doubt = file, file.certain, nil
		c.coverage.addFile(file)
	}
	c.hasObjects, c.doubt = c.hasObjects || len(d.objects) > 0, cmp.Or(c.doubt, d.doubt)
	switch {
	case d.err != nil:
		return d.err
	case c.hasObjects && c.doubt != nil:
		return c.doubt
	}
	for _, kind := range d.listed {
		c.collected[kind] = true
	}
	for _, kind := range d.dropped {
		c.collected[kind], c.dropped[kind] = true, true
	}
	for _, object := range d.objects {
		c.addCopy(object)
	}
	c.coverage.add(d.record)
	if len(d.objects) > 0 && len(d.warnings) > 0 {
		c.notes = append(c.notes, Note{Input, file.name, strings.Join(d.warnings, "; ")})
	}
	return checkCounts(c.name, len(c.copies), c.nodes, c.pods)
}

func (c *collection) addCopy(next copyIn) {
	key, kind := kube.KeyOf(next.object), kube.KindOf(next.object)
	switch best, repeated := c.copies[key]; {
	case repeated:
		if best.object.GetResourceVersion()+next.object.GetResourceVersion() == "" && !equality.Semantic.DeepEqual(best.object, next.object) {
			c.notes = append(c.notes, Note{Input, key.String(), "is defined twice, differently; the fuller definition is used, or else the last"})
		}
		if compareCopies(next, best) < 0 {
			return
		}
	case kind == kube.Nodes.GroupKind:
		c.nodes++
	case kind == kube.Pods.GroupKind:
		c.pods++
	}
	if pod, ok := next.object.(*corev1.Pod); ok && len(pod.OwnerReferences) > 0 {
		c.shareWithSibling(pod)
	}
	c.copies[key], c.collected[kind] = next, true
}

// shareWithSibling keeps one copy of what the pods of a template have alike,
// which is most of a large dump.
func (c *collection) shareWithSibling(pod *corev1.Pod) {
	first := c.firstPods[pod.OwnerReferences[0].UID]
	if first == nil {
		c.firstPods[pod.OwnerReferences[0].UID] = pod
		return
	}
	// Files written by hand have no UIDs, and their references are settled later, in place.
	if pod.Namespace == first.Namespace {
		share(&pod.OwnerReferences, &first.OwnerReferences)
	}
	share(&pod.Labels, &first.Labels)
	share(&pod.Spec.TopologySpreadConstraints, &first.Spec.TopologySpreadConstraints)
	share(&pod.Spec.Containers, &first.Spec.Containers)
	share(&pod.Spec.InitContainers, &first.Spec.InitContainers)
	share(&pod.Spec.Volumes, &first.Spec.Volumes)
	share(&pod.Spec.Tolerations, &first.Spec.Tolerations)
	share(&pod.Spec.Affinity, &first.Spec.Affinity)
}

func share[T any](own, other *T) {
	if fieldpath.Same(own, other) {
		*own = *other
	}
}

// compareCopies prefers the newer, then the fuller. File names settle a tie,
// because an archive may hold its files in any order.
func compareCopies(a, b copyIn) int {
	version := func(object kube.Object) uint64 {
		number, _ := strconv.ParseUint(object.GetResourceVersion(), 10, 64) // 0 if there is none
		return number
	}
	return cmp.Or(cmp.Compare(version(a.object), version(b.object)), cmp.Compare(sizeOf(a.object), sizeOf(b.object)), cmp.Compare(a.file.name, b.file.name))
}

func sizeOf(object kube.Object) int {
	if typed, ok := object.(interface{ Size() int }); ok {
		return typed.Size()
	}
	data, _ := json.Marshal(object) // It was read from JSON's own types.
	return len(data)
}

// some lists the first few names, and counts the rest.
func some(names []string) string {
	const shown = 8
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}
