package dump

import (
	"io"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/manifest"
)

const (
	maxBytes      = 4 << 30
	maxObjectSize = 64 << 20
	maxObjects    = 2_000_000
	maxNodes      = 10_000
	maxPods       = 500_000
)

func tooManyBytes(name string) error {
	return manifest.Errorf(name, 0, "the dump is larger than the limit of 4 GiB after unpacking; leave out logs and events")
}

func objectTooLarge(name string, line int) error {
	return manifest.Errorf(name, line, "one object or line is larger than the limit of 64 MiB")
}

func checkCounts(name string, objects, nodes, pods int) error {
	switch {
	case nodes > maxNodes:
		return manifest.Errorf(name, 0, "the dump has more nodes than the limit of 10,000")
	case pods > maxPods:
		return manifest.Errorf(name, 0, "the dump has more pods than the limit of 500,000")
	case objects > maxObjects:
		return manifest.Errorf(name, 0, "the dump has more objects than the limit of 2,000,000")
	}
	return nil
}

// meter fails a stream that takes the dump past maxBytes.
type meter struct {
	reader io.Reader
	name   string
	total  *int64
}

func (m meter) Read(buffer []byte) (int, error) {
	n, err := m.reader.Read(buffer)
	if *m.total += int64(n); *m.total > maxBytes {
		return 0, tooManyBytes(m.name)
	}
	return n, err
}

// checkReplicas counts the pods that there will be once the controllers have
// run. Each object stands for what it asks for or for what it owns, whichever is more.
func (c *completion) checkReplicas(name string) error {
	nodes := len(c.byKind[kube.Nodes.GroupKind])
	if err := checkCounts(name, 0, nodes, 0); err != nil {
		return err
	}
	var total, most int64
	var largest kube.Object
	owned := map[types.UID]int64{}
	for _, kind := range podsAndOwners {
		for _, object := range c.byKind[kind] {
			asked := podsAskedFor(object, nodes)
			if asked > most {
				largest, most = object, asked
			}
			had := owned[object.GetUID()]
			total += max(asked-had, 0)
			if owner := metav1.GetControllerOfNoCopy(object); owner != nil {
				owned[owner.UID] += max(asked, had)
			}
		}
	}
	if total > maxPods {
		return manifest.Errorf(name, 0, "the dump comes to %d pods, counting replicas, and the limit is 500,000; %s asks for %d", total, kube.KeyOf(largest), most)
	}
	return nil
}

func podsAskedFor(object kube.Object, nodes int) int64 {
	var count int32
	switch object := object.(type) {
	case *corev1.Pod:
		count = 1
	case *appsv1.Deployment:
		count = ptr.Deref(object.Spec.Replicas, 1)
	case *appsv1.ReplicaSet:
		count = ptr.Deref(object.Spec.Replicas, 1)
	case *appsv1.StatefulSet:
		count = ptr.Deref(object.Spec.Replicas, 1)
	case *appsv1.DaemonSet:
		if count = object.Status.DesiredNumberScheduled; object.Status.ObservedGeneration == 0 {
			count = int32(nodes)
		}
	case *batchv1.Job:
		count = ptr.Deref(object.Spec.Parallelism, 1)
		count = min(count, ptr.Deref(object.Spec.Completions, count))
	}
	return int64(count)
}
