package served

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"

	"github.com/upsim/upsim/cluster/internal/backend"
	"github.com/upsim/upsim/cluster/internal/kinds"
	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/cluster/live/internal/etcd"
	"github.com/upsim/upsim/sim"
)

// apiServices stay out of the server, where they would hide the kinds of their groups.
var apiServices = schema.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}

// replica keeps the server's storage and the cluster's store alike. Each has
// resource versions of its own, which the other's clients never see.
type replica struct {
	backend.State
	etcd etcd.Client
	// entries has the objects that are in both, by their key in etcd.
	entries map[string]*entry
	// written has the revisions of our own writes that have yet to come back.
	written map[string]int64

	// The watch fills unread from another goroutine, and signals arrived.
	mutex   sync.Mutex
	unread  []etcd.Change
	seen    int64
	broken  error
	arrived *sync.Cond
}

type entry struct {
	key sim.Key
	// managed is what server-side apply needs, and the store does not keep.
	managed []metav1.ManagedFieldsEntry
}

// replicate copies the cluster into the server, and starts to follow the server.
func (s *Server) replicate() error {
	r := &replica{State: s.state, etcd: s.plane.Etcd, entries: map[string]*entry{}, written: map[string]int64{}}
	r.arrived = sync.NewCond(&r.mutex)
	for _, kind := range r.View.Kinds() {
		for _, object := range r.View.List(kind, "") {
			if err := r.write([]kube.Change{{Kind: kind, New: object}}); err != nil {
				return err
			}
		}
	}
	clear(r.written)
	copied, err := r.etcd.Revision()
	if err != nil {
		return err
	}
	r.seen, s.replica = copied, r
	s.running.Go(func() {
		err := r.etcd.Watch(s.open, copied, func(changes []etcd.Change) {
			r.receive(changes, nil)
			s.post(s.actor, func() {
				if err := s.adopt(s.actor, nil); err != nil {
					s.state.Fail(err)
				}
			})
		})
		r.receive(nil, err)
		s.fail(err)
	})
	return s.awaitKinds()
}

// awaitKinds waits until a client would find every custom kind.
func (s *Server) awaitKinds() error {
	client, err := discovery.NewDiscoveryClientForConfig(s.plane.Config)
	if err != nil {
		return err
	}
	missing := slices.DeleteFunc(s.state.Kinds.All(), func(kind *kinds.Kind) bool { return !kind.Custom() })
	err = wait.PollUntilContextTimeout(s.open, 100*time.Millisecond, patience, true, func(context.Context) (bool, error) {
		_, lists, _ := client.ServerGroupsAndResources() // a group that fails is still missing
		for _, list := range lists {
			missing = slices.DeleteFunc(missing, func(kind *kinds.Kind) bool {
				return kind.GroupVersion().String() == list.GroupVersion &&
					slices.ContainsFunc(list.APIResources, func(served metav1.APIResource) bool { return served.Name == kind.Resource })
			})
		}
		return len(missing) == 0, nil
	})
	if err != nil {
		return fmt.Errorf("the server does not take the CustomResourceDefinition %s", missing[0].Definition)
	}
	return nil
}

// write makes our own changes in the server.
func (r *replica) write(changes []kube.Change) (err error) {
	for _, change := range changes {
		object, versions := change.Latest(), r.Kinds.Versions(change.Kind)
		if versions == nil {
			continue // no version of it is served
		}
		switch key := etcd.Key(versions[0], object.GetNamespace(), object.GetName()); {
		case change.Kind == apiServices && r.entries[key] == nil:
		case change.New == nil:
			delete(r.entries, key)
			r.written[key], err = r.etcd.Delete(key)
		default:
			r.written[key], err = r.put(key, object)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *replica) put(key string, object kube.Object) (int64, error) {
	if r.entries[key] == nil {
		r.entries[key] = &entry{key: kube.KeyOf(object)}
	}
	object = objects.Shallow(object)
	object.SetResourceVersion("")
	object.SetManagedFields(r.entries[key].managed)
	value, err := json.Marshal(object)
	if err != nil {
		return 0, err
	}
	// As the server ends it, so that it can tell a write that changes nothing.
	return r.etcd.Put(key, append(value, '\n'))
}

func (r *replica) receive(changes []etcd.Change, broken error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.broken = broken; len(changes) > 0 {
		r.unread, r.seen = append(r.unread, changes...), changes[len(changes)-1].Revision
	}
	r.arrived.Signal()
}

// await returns once all that the server has written so far can be read.
func (r *replica) await() error {
	revision, err := r.etcd.Revision()
	if err != nil {
		return err
	}
	defer time.AfterFunc(patience, func() { r.receive(nil, errors.New("the watch of etcd has stalled")) }).Stop()
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for r.seen < revision && r.broken == nil {
		r.arrived.Wait()
	}
	return r.broken
}

// read takes the server's writes that are picked, and returns what they change
// in the store, each object once. The others stay unread.
func (r *replica) read(pick func(key string) bool, isNews func(key string) bool) ([]kube.Change, error) {
	var keys []string
	values := map[string][]byte{}
	r.mutex.Lock()
	r.unread = slices.DeleteFunc(r.unread, func(change etcd.Change) bool {
		if ours := r.written[change.Key]; change.Revision <= ours {
			if change.Revision == ours {
				delete(r.written, change.Key)
			}
			return true
		}
		if !pick(change.Key) {
			return false
		}
		if _, listed := values[change.Key]; !listed {
			keys = append(keys, change.Key)
		}
		values[change.Key] = change.Value
		return true
	})
	r.mutex.Unlock()

	var changes []kube.Change
	for _, key := range keys {
		if r.entries[key] == nil && !isNews(key) {
			continue
		}
		change, err := r.compare(key, values[key])
		if err != nil {
			return nil, fmt.Errorf("read %s from etcd: %w", key, err)
		}
		if change.Old != change.New {
			changes = append(changes, change)
		}
	}
	return changes, nil
}

// compare returns the change that gives the store an object's new value.
func (r *replica) compare(key string, value []byte) (change kube.Change, err error) {
	if known := r.entries[key]; known != nil {
		change.Kind = schema.GroupKind{Group: known.key.Group, Kind: known.key.Kind}
		change.Old = r.View.Get(change.Kind, known.key.Namespace, known.key.Name)
	}
	if value == nil {
		delete(r.entries, key)
		return change, nil
	}
	var stored metav1.TypeMeta
	if err := json.Unmarshal(value, &stored); err != nil {
		return change, err
	}
	change.Kind = stored.GroupVersionKind().GroupKind()
	versions := r.Kinds.Versions(change.Kind)
	if versions == nil {
		return kube.Change{}, nil
	}
	if change.Kind == kube.CRDs {
		if value, err = currentDefinition(value); err != nil {
			return change, err
		}
	}
	change.New = versions[0].New()
	if err := json.Unmarshal(value, change.New); err != nil {
		return change, err
	}
	r.entries[key] = &entry{key: kube.KeyOf(change.New), managed: change.New.GetManagedFields()}
	change.New.SetManagedFields(nil)
	if change.Old = r.View.Get(change.Kind, change.New.GetNamespace(), change.New.GetName()); change.Old != nil {
		change.New.SetResourceVersion(change.Old.GetResourceVersion())
		if objects.SameMetadata(change.Old, change.New) && objects.SameBody(change.Old, change.New) {
			change.New = change.Old
		}
	}
	return change, nil
}
