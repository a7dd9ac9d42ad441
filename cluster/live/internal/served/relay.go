package served

import (
	"cmp"
	"errors"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/internal/backend"
	"github.com/upsim/upsim/cluster/internal/nodekit"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/cluster/live/internal/etcd"
	"github.com/upsim/upsim/sim"
)

// relay is what the kernel's thread keeps about other programs' writes.
type relay struct {
	// pending is the call that is on its way from [Server.enter] to [Server.Decide].
	pending *call
	// latest has the last event on each object, or on one that it controls.
	latest map[types.UID]sim.EventID
}

func (r *relay) start(kernel *sim.Kernel, view kube.View) {
	r.latest = map[types.UID]sim.EventID{}
	view.Watch(schema.GroupKind{}, func(change kube.Change) {
		object := change.Latest()
		if r.latest[object.GetUID()] = change.Event; change.New == nil {
			delete(r.latest, object.GetUID())
		}
		if owner := metav1.GetControllerOfNoCopy(object); owner != nil && kernel.Trace().Event(change.Event).Verb != string(kube.Create) {
			r.latest[owner.UID] = change.Event
		}
	})
}

func (r *relay) take() *call {
	call := r.pending
	r.pending = nil
	return call
}

// cause guesses what a real controller acts on: the latest news of its object.
func (r *relay) cause(request kube.Request, stored kube.Object) sim.EventID {
	subject := cmp.Or(stored, request.Object)
	if subject == nil {
		return 0
	}
	if owner := metav1.GetControllerOfNoCopy(subject); owner != nil && (request.Verb == kube.Create || request.Verb == kube.Delete) {
		return r.latest[owner.UID]
	}
	return r.latest[subject.GetUID()]
}

// enter takes a call down the cluster's write path, where faults and webhooks
// may refuse it before it is sent.
func (s *Server) enter(c *call) {
	actor := s.kernel.NewActor(c.actor)
	actor.After(0, func() {
		defer close(c.done)
		if s.open.Err() != nil || c.actor == cluster.OutsideActor && !s.owner.Alive() {
			return
		}
		request, single := c.describe(s.state.Kinds)
		if !single {
			s.sendUnnamed(c, actor)
			return
		}
		stored := s.state.View.Get(request.Kind, request.Namespace, request.Name)
		if c.actor != cluster.OutsideActor {
			s.kernel.Because(s.relay.cause(request, stored))
		}
		s.relay.pending = c
		written, err := s.cluster.Write(request)
		if s.relay.pending = nil; err != nil && !errors.Is(err, c.refusal) {
			c.answer = answerOf(err)
		} else if pod, ok := written.(*corev1.Pod); ok && c.actor == schedulerActor {
			s.traceVerdict(stored, pod)
		}
		// An eviction that fails late has spent its budget.
		if err := s.adopt(s.actor, nil); err != nil {
			s.state.Fail(err)
		}
	})
}

// send has the server decide a call, and returns what that changed.
func (s *Server) send(c *call, r *backend.Request) ([]kube.Change, error) {
	if err := s.forward(c); err != nil {
		return nil, err
	}
	if c.answer.code >= http.StatusMultipleChoices {
		c.refusal = c.answer.refusal(c.request.Method)
		return nil, c.refusal
	}
	// The server, not the store, makes up a name that is generated.
	generated := r.Verb == kube.Create && c.name == ""
	own := etcd.Key(r.Served, r.Namespace, c.name)
	budgets := etcd.Key(s.state.Kinds.Versions(kube.Budgets.GroupKind)[0], r.Namespace, "")
	concerned := func(key string) bool {
		return key == own || generated && strings.HasPrefix(key, own) && s.replica.entries[key] == nil || r.Verb == kube.Evict && strings.HasPrefix(key, budgets)
	}
	changes, err := s.replica.read(concerned, concerned)
	if generated && len(changes) > 0 {
		r.Name = changes[0].Latest().GetName()
	}
	return changes, err
}

// sendUnnamed sends a call that is not about one object of a known kind, such
// as a dry run or the delete of a collection. Each of its changes is traced by itself.
func (s *Server) sendUnnamed(c *call, actor *sim.Actor) {
	err := s.forward(c)
	if err == nil {
		err = s.adopt(actor, c)
	}
	if err != nil {
		s.state.Fail(err)
	}
}

func (s *Server) forward(c *call) (err error) {
	if c.answer, err = s.front.forward(s.open, c); err == nil {
		err = s.replica.await()
	}
	return s.explained(err)
}

// catchUp brings the store level with the server.
func (s *Server) catchUp() error {
	if err := s.replica.await(); err != nil {
		return err
	}
	return s.adopt(s.actor, nil)
}

// adopt enters the server's unread changes to objects that the store has. The
// server's own leases, roles and addresses are none of the simulation's business.
func (s *Server) adopt(actor *sim.Actor, by *call) error {
	changes, err := s.replica.read(func(string) bool { return true }, func(string) bool { return false })
	for _, change := range changes {
		key := kube.KeyOf(change.Latest())
		request := kube.Request{Verb: kube.Update, Kind: change.Kind, Namespace: key.Namespace, Name: key.Name, Object: change.New}
		if change.New == nil || change.Old != nil && change.Old.GetDeletionTimestamp() == nil && change.New.GetDeletionTimestamp() != nil {
			request.Verb, request.Object = kube.Delete, nil
		}
		if by != nil {
			request.Note = by.note
		}
		s.state.Adopt(actor, request, change)
	}
	return err
}

// traceVerdict records why the real scheduler cannot place a pod, as ours would.
func (s *Server) traceVerdict(old kube.Object, pod *corev1.Pod) {
	verdict := func(object kube.Object) string {
		if pod, ok := object.(*corev1.Pod); ok {
			if condition := nodekit.PodCondition(pod, corev1.PodScheduled); condition != nil && condition.Reason == corev1.PodReasonUnschedulable {
				return condition.Message
			}
		}
		return ""
	}
	if message := verdict(pod); message != "" && message != verdict(old) {
		s.kernel.Record(sim.Event{Verb: "FailedScheduling", Key: kube.KeyOf(pod), Note: message})
	}
}

func (a answer) refusal(method string) error {
	if status, ok := decodeBody(a.body).(*metav1.Status); ok {
		return &apierrors.StatusError{ErrStatus: *status}
	}
	return apierrors.NewGenericServerResponse(a.code, method, schema.GroupResource{}, "", string(a.body), 0, true)
}
