package rest

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/internal/clients"
	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/sim"
)

// longestWatch is how long the server keeps one whose client sets no timeout.
const longestWatch = 30 * time.Minute

var errWouldBlock = errors.New("a watch cannot wait in the simulation's own thread: run the client as a guest, or use Connection.Watch")

// Watch is the body of a watch's response. Nothing in it blocks: whoever runs
// the client takes events with Next.
type Watch struct {
	x        *exchange
	selected clients.Selection
	// sent is the revision up to which the client has, or will get, every change.
	sent    int64
	queue   []event
	unread  []byte
	over    bool
	timeout *sim.Timer
	onReady func()
}

type event struct {
	Type   watch.EventType `json:"type"`
	Object runtime.Object  `json:"object"`
	cause  sim.EventID
}

func (x *exchange) watch(selected clients.Selection, options metav1.ListOptions) (*Watch, error) {
	session, kind := x.gateway.Session, x.kind.Storage().GroupKind()
	from, err := x.revision(options.ResourceVersion)
	if err != nil {
		return nil, err
	}
	w := &Watch{x: x, selected: selected, sent: from, onReady: func() {}}
	if ptr.Deref(options.SendInitialEvents, from == 0) {
		err = w.begin(ptr.Deref(options.SendInitialEvents, false) && options.AllowWatchBookmarks)
	} else if err = session.AdmitRead(x.kind); from > 0 {
		w.resume()
	}
	if w.sent = session.Revision(); err != nil || w.over {
		return w, err
	}
	if _, watched := x.watches[kind]; !watched {
		x.cache.Watch(kind, func(change kube.Change) {
			for _, each := range slices.Clone(x.watches[kind]) {
				each.follow(change)
			}
		})
	}
	x.watches[kind] = append(x.watches[kind], w)
	length := time.Duration(ptr.Deref(options.TimeoutSeconds, 0)) * time.Second
	w.timeout = session.Actor.After(cmp.Or(length, longestWatch), func() {
		if options.AllowWatchBookmarks {
			w.bookmark(nil)
		}
		w.end()
	})
	return w, nil
}

// begin sends the objects that there are.
func (w *Watch) begin(marksEnd bool) error {
	found, err := w.x.gateway.Stored(w.selected)
	for _, object := range found {
		w.send(watch.Added, object, 0)
	}
	if w.sent = w.x.gateway.Session.Revision(); marksEnd {
		w.bookmark(map[string]string{metav1.InitialEventsAnnotationKey: "true"})
	}
	return err
}

// resume sends what the client has missed.
func (w *Watch) resume() {
	changes, complete := w.x.gateway.Session.Since(w.x.kind.Storage().GroupKind(), w.sent)
	if !complete {
		w.fail(tooOld(w.sent))
	}
	for _, change := range changes {
		w.tell(change)
	}
}

func (w *Watch) follow(change kube.Change) {
	// An outage breaks the connection. The client resumes from what it has.
	if w.x.gateway.Session.AdmitRead(w.x.kind) != nil {
		w.end()
	} else if change.Revision > w.sent {
		w.tell(change)
	}
}

func (w *Watch) tell(change kube.Change) {
	switch had, has := w.selected.Has(change.Old), w.selected.Has(change.New); {
	case had && has:
		w.send(watch.Modified, change.New, change.Event)
	case has:
		w.send(watch.Added, change.New, change.Event)
	case had:
		last := objects.Shallow(change.Old)
		last.SetResourceVersion(strconv.FormatInt(change.Revision, 10))
		w.send(watch.Deleted, last, change.Event)
	}
	w.sent = change.Revision
}

func (w *Watch) send(how watch.EventType, stored kube.Object, cause sim.EventID) {
	if object, err := w.x.gateway.InVersion(w.x.kind, stored); err != nil {
		w.fail(err)
	} else if !w.over {
		w.queue = append(w.queue, event{how, w.x.presented(object), cause})
		w.onReady()
	}
}

func (w *Watch) bookmark(annotations map[string]string) {
	mark := &unstructured.Unstructured{}
	mark.SetGroupVersionKind(w.x.kind.GroupVersionKind)
	mark.SetResourceVersion(strconv.FormatInt(w.sent, 10))
	mark.SetAnnotations(annotations)
	w.send(watch.Bookmark, mark, 0)
}

func (w *Watch) fail(err error) {
	if !w.over {
		w.queue = append(w.queue, event{Type: watch.Error, Object: statusOf(err)})
		w.end()
	}
}

func (w *Watch) end() {
	kind := w.x.kind.Storage().GroupKind()
	if open, watched := w.x.watches[kind]; watched {
		w.x.watches[kind] = slices.DeleteFunc(open, func(other *Watch) bool { return other == w })
	}
	w.timeout.Stop()
	w.over = true
	w.onReady()
}

// OnReady sets a function to call whenever [Watch.Next] may have something new. It must not write or wait.
func (w *Watch) OnReady(ready func()) { w.onReady = ready }

// Next returns the next event and the write that it tells of, or nil if there is none yet, or [io.EOF].
func (w *Watch) Next() (line []byte, cause sim.EventID, err error) {
	if len(w.queue) == 0 && w.over {
		return nil, 0, io.EOF
	} else if len(w.queue) == 0 {
		return nil, 0, nil
	}
	next := w.queue[0]
	w.queue = w.queue[1:]
	line, err = json.Marshal(next)
	return append(line, '\n'), next.cause, err
}

// Read gives the events that have come, and an error where a real body would block.
func (w *Watch) Read(buffer []byte) (count int, err error) {
	if len(w.unread) == 0 {
		if w.unread, _, err = w.Next(); len(w.unread) == 0 {
			return 0, cmp.Or(err, errWouldBlock)
		}
	}
	count = copy(buffer, w.unread)
	w.unread = w.unread[count:]
	return count, nil
}

// Close ends the watch.
func (w *Watch) Close() error {
	w.queue, w.onReady = nil, func() {}
	w.end()
	return nil
}
