package guest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/upsim/upsim/sim/guest/internal/wire"
)

var errKilled = errors.New("upsim has stopped this guest")

type transport bubble

// call is a request, and the body of its response. The bubble's lock guards its state.
type call struct {
	bubble  *bubble
	id      int
	ctx     context.Context
	changed chan struct{}

	code             int
	header           http.Header
	unread           []byte
	complete, closed bool
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	b := (*bubble)(t)
	c, err := b.submit(request)
	if err != nil {
		return nil, err
	}
	answered := func() bool { return c.code != 0 }
	if !exact {
		// To stock Go, a wait for a mutex is work in progress. The bubble would never
		// settle if this goroutine held one and waited, so it fetches the reply itself.
		b.talk.Lock()
		for !b.dead.Load() && !c.test(answered) {
			b.turn(false)
		}
		b.talk.Unlock()
	}
	b.stir()
	if err := c.await(answered); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return &http.Response{
		StatusCode: c.code, Status: fmt.Sprint(c.code, " ", http.StatusText(c.code)), Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: c.header, Body: c, ContentLength: -1, Request: request,
	}, nil
}

func (b *bubble) submit(request *http.Request) (*call, error) {
	sent := wire.Request{
		Method: request.Method, URL: request.URL.RequestURI(),
		ContentType: request.Header.Get("Content-Type"), Accept: request.Header.Get("Accept"), UserAgent: request.UserAgent(),
	}
	if request.Body != nil {
		body, err := io.ReadAll(request.Body)
		if err := errors.Join(err, request.Body.Close()); err != nil {
			return nil, err
		}
		sent.Body = body
	}
	if err := request.Context().Err(); err != nil {
		return nil, err
	}
	b.lock.Lock()
	defer b.lock.Unlock()
	b.lastID++
	sent.ID = b.lastID
	c := &call{bubble: b, id: sent.ID, ctx: request.Context(), changed: make(chan struct{}, 1)}
	b.calls[c.id] = c
	b.report.Requests = append(b.report.Requests, sent)
	return c, nil
}

func (b *bubble) deliver(reply wire.Reply) {
	b.lock.Lock()
	defer b.lock.Unlock()
	c := b.calls[reply.ID]
	if c == nil {
		return
	}
	if reply.Code != 0 {
		c.code, c.header = reply.Code, http.Header{}
		for _, entry := range reply.Header {
			c.header.Add(entry[0], entry[1])
		}
	}
	c.unread = append(c.unread, reply.Body...)
	if c.complete = !reply.More; c.complete {
		delete(b.calls, c.id)
	}
	c.signal()
}

func (c *call) signal() {
	select {
	case c.changed <- struct{}{}:
	default:
	}
}

func (c *call) test(condition func() bool) bool {
	c.bubble.lock.Lock()
	defer c.bubble.lock.Unlock()
	return condition()
}

func (c *call) await(condition func() bool) error {
	for !c.test(condition) {
		if c.bubble.dead.Load() {
			return errKilled
		}
		select {
		case <-c.changed:
		case <-c.ctx.Done():
			return c.ctx.Err()
		}
	}
	return nil
}

func (c *call) Read(buffer []byte) (int, error) {
	if err := c.await(func() bool { return len(c.unread) > 0 || c.complete || c.closed }); err != nil {
		return 0, err
	}
	c.bubble.lock.Lock()
	defer c.bubble.lock.Unlock()
	if len(c.unread) == 0 {
		return 0, io.EOF
	}
	count := copy(buffer, c.unread)
	c.unread = c.unread[count:]
	return count, nil
}

func (c *call) Close() error {
	b := c.bubble
	b.lock.Lock()
	defer b.lock.Unlock()
	if !c.complete && !c.closed {
		delete(b.calls, c.id)
		b.report.Dropped = append(b.report.Dropped, c.id)
	}
	c.closed, c.unread = true, nil
	c.signal()
	return nil
}
