package guests

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"slices"

	"github.com/upsim/upsim/scenarios/internal/guests/wire"
	"github.com/upsim/upsim/sim"
)

// request is one that the guest has sent, and the API server has yet to get.
type request struct {
	wire.Request
	cause sim.EventID
}

// watchBody is that of a watch's response, which gives its events without blocking.
type watchBody interface {
	io.Closer
	Next() (line []byte, cause sim.EventID, err error)
	OnReady(func())
}

type watch struct {
	id   int
	body watchBody
	// next is the event to deliver, if there is one, and cause the write that it tells of.
	next  []byte
	cause sim.EventID
	over  bool
}

// ready reports whether the watch has an event, or has ended.
func (w *watch) ready() bool {
	if w.next == nil && !w.over {
		var err error
		w.next, w.cause, err = w.body.Next()
		w.over = err != nil
	}
	return w.next != nil || w.over
}

func (w *watch) close() { w.body.Close() }

func (l *life) accept(report wire.Report) {
	for _, sent := range report.Requests {
		l.requests = append(l.requests, request{sent, l.cause})
	}
	l.dropWatches(report.Dropped...)
	// A write that was given up still arrives, but a watch would stay open.
	l.requests = slices.DeleteFunc(l.requests, func(r request) bool { return r.Method == http.MethodGet && slices.Contains(report.Dropped, r.ID) })
}

func (l *life) dropWatches(ids ...int) {
	l.watches = slices.DeleteFunc(l.watches, func(w *watch) bool {
		dropped := slices.Contains(ids, w.id)
		if dropped {
			w.close()
		}
		return dropped
	})
}

// nextReply serves one request, or takes one event from a watch. The seed picks which,
// so a cache may be behind a reply or ahead of it, as on a real network.
func (l *life) nextReply() *wire.Reply {
	var ready []*watch
	for _, w := range l.watches {
		if w.ready() {
			ready = append(ready, w)
		}
	}
	choices := len(l.requests) + len(ready)
	if choices == 0 {
		return nil
	}
	var choice int
	if choices > 1 {
		choice = l.actor.Rand().IntN(choices)
	}
	if choice >= len(l.requests) {
		return l.continueWatch(ready[choice-len(l.requests)])
	}
	r := l.requests[choice]
	l.requests = slices.Delete(l.requests, choice, choice+1)
	return l.serve(r)
}

func (l *life) continueWatch(w *watch) *wire.Reply {
	reply := &wire.Reply{ID: w.id, Body: w.next, More: !w.over}
	if w.next = nil; w.over {
		l.dropWatches(w.id)
	} else if w.cause != 0 {
		l.cause = w.cause
	}
	return reply
}

func (l *life) serve(r request) *wire.Reply {
	kernel := l.actor.Kernel()
	l.cause = r.cause
	kernel.Because(r.cause)
	response, err := l.send(r.Request)
	if err != nil {
		return &wire.Reply{ID: r.ID, Code: http.StatusBadRequest, Body: []byte(err.Error())}
	}
	reply := &wire.Reply{ID: r.ID, Code: response.StatusCode}
	for _, name := range slices.Sorted(maps.Keys(response.Header)) {
		for _, value := range response.Header[name] {
			reply.Header = append(reply.Header, [2]string{name, value})
		}
	}
	if reply.Code >= http.StatusInternalServerError || reply.Code == http.StatusConflict && l.slot.host.Faulty() {
		l.failedByAPI, l.lastFailure = true, kernel.Elapsed()
	}
	body, watching := response.Body.(watchBody)
	if !watching {
		reply.Body, _ = io.ReadAll(response.Body) // It is in memory.
		return reply
	}
	w := &watch{id: r.ID, body: body}
	for ; w.ready() && !w.over; w.next = nil {
		reply.Body = append(reply.Body, w.next...)
	}
	body.OnReady(l.stir)
	l.watches, reply.More = append(l.watches, w), true
	return reply
}

func (l *life) send(r wire.Request) (*http.Response, error) {
	sent, err := http.NewRequest(r.Method, r.URL, bytes.NewReader(r.Body))
	if err != nil {
		return nil, err
	}
	sent.Header = http.Header{"Content-Type": {r.ContentType}, "Accept": {r.Accept}, "User-Agent": {r.UserAgent}}
	return l.api.Transport().RoundTrip(sent)
}
