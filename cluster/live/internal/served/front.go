package served

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/internal/apiserver"
)

const (
	loopback = "127.0.0.1"
	// largestBody is above what the server takes, so that it is the server that refuses.
	largestBody = 16 << 20
)

// dialling are the subresources for which the server would call a node or a pod.
var dialling = []string{"log", "exec", "attach", "portforward", "proxy"}

// front is the door to the server. Reads pass through it, and writes queue.
type front struct {
	open context.Context
	// enter hands a call to the kernel.
	enter func(*call)

	server    *http.Server
	address   string
	authority []byte
	clients   map[string]*client

	upstream  *url.URL
	transport http.RoundTripper
	proxy     *httputil.ReverseProxy
}

// client is a holder of credentials.
type client struct {
	token string
	// user is whom the server takes it for. Empty is an administrator.
	user string
	// watching is closed once it watches pods.
	watching chan struct{}
	once     sync.Once
}

func (s *Server) openFront() (_ *front, err error) {
	f := &front{open: s.open, clients: map[string]*client{}, enter: func(c *call) { s.post(s.actor, func() { s.enter(c) }) }}
	for _, name := range []string{cluster.OutsideActor, schedulerProgram, managerProgram} {
		f.clients[name] = &client{token: rand.Text(), watching: make(chan struct{})}
	}
	if namespace, name, _ := strings.Cut(s.options.ServiceAccount, "/"); name != "" {
		f.clients[cluster.OutsideActor].user = serviceaccount.MakeUsername(namespace, name)
	}
	if f.upstream, err = url.Parse(s.plane.Config.Host); err != nil {
		return nil, err
	}
	if f.transport, err = rest.TransportFor(s.plane.Config); err != nil {
		return nil, err
	}
	// A client that hangs up is not news.
	quiet := log.New(io.Discard, "", 0)
	f.proxy = &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(f.upstream) }, Transport: f.transport, FlushInterval: -1, ErrorLog: quiet,
	}
	var key []byte
	if f.authority, key, err = cert.GenerateSelfSignedCertKey(loopback, nil, nil); err != nil {
		return nil, err
	}
	certificate, err := tls.X509KeyPair(f.authority, key)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		return nil, err
	}
	f.address = "https://" + listener.Addr().String()
	f.server = &http.Server{Handler: f, ErrorLog: quiet, TLSConfig: &tls.Config{Certificates: []tls.Certificate{certificate}}}
	s.running.Go(func() { s.fail(f.server.ServeTLS(listener, "", "")) })
	return f, nil
}

func (f *front) close() { _ = f.server.Close() } // it only reports on the listener, which is going

// writeKubeconfig never replaces a file, which could be the user's own.
func (f *front) writeKubeconfig(path, holder string) error {
	const name = "upsim"
	content, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: f.address, CertificateAuthorityData: f.authority}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: f.clients[holder].token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return fmt.Errorf("write the kubeconfig: %w", err)
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}

// awaitWatchers returns once each of the clients is at work.
func (f *front) awaitWatchers(ctx context.Context, names []string) error {
	for _, name := range names {
		select {
		case <-f.clients[name].watching:
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(patience):
			return fmt.Errorf("%s did not start to work", name)
		}
	}
	return nil
}

func (f *front) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	holder, t := f.holderOf(r), targetOf(r)
	r.Header.Del("Authorization")
	if client := f.clients[holder]; client != nil && client.user != "" {
		// Our own credentials could impersonate anyone, and the account's could not.
		if r.Header.Get(authenticationv1.ImpersonateUserHeader) != "" || r.Header.Get(authenticationv1.ImpersonateGroupHeader) != "" {
			answerOf(apierrors.NewForbidden(schema.GroupResource{Resource: "users"}, "", errors.New(client.user+" cannot impersonate"))).writeTo(w)
			return
		}
		r.Header.Set(authenticationv1.ImpersonateUserHeader, client.user)
	}
	switch {
	case holder == "":
		answerOf(apierrors.NewUnauthorized("Unauthorized")).writeTo(w)
	case t.resource.Group == "" && slices.Contains(dialling, t.subresource):
		answerOf(apierrors.NewBadRequest("upsim runs no containers, and its nodes and Services cannot be reached")).writeTo(w)
	case r.Method == http.MethodGet || t.resource.Resource == "" || t.resource.Resource == "events":
		if client := f.clients[holder]; t.resource.Resource == "pods" && r.URL.Query().Has("watch") {
			client.once.Do(func() { close(client.watching) })
		}
		f.proxy.ServeHTTP(w, r)
	default:
		f.write(w, &call{target: t, request: r, actor: actorOf(holder, r.UserAgent()), note: noteOf(holder, r), done: make(chan struct{})})
	}
}

func (f *front) holderOf(r *http.Request) string {
	for name, client := range f.clients {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+client.token)) == 1 {
			return name
		}
	}
	return ""
}

// noteOf names the outside program, as far as it names itself.
func noteOf(holder string, r *http.Request) string {
	if holder != cluster.OutsideActor {
		return ""
	}
	program, _, _ := strings.Cut(r.UserAgent(), "/")
	return fmt.Sprintf("%.60s", cmp.Or(r.Header.Get("Kubectl-Command"), program))
}

func (f *front) write(w http.ResponseWriter, c *call) {
	var err error
	if c.body, err = io.ReadAll(io.LimitReader(c.request.Body, largestBody)); err != nil {
		answerOf(apierrors.NewBadRequest(err.Error())).writeTo(w)
		return
	}
	c.answer = answerOf(apierrors.NewServiceUnavailable("the API server has stopped"))
	stopped := c.answer
	f.enter(c)
	select {
	case <-c.done:
		c.answer.writeTo(w)
	case <-f.open.Done():
		stopped.writeTo(w)
	}
}

// forward sends a call to its end even if its client hangs up, so that no
// write can land after the next one has begun.
func (f *front) forward(ctx context.Context, c *call) (a answer, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	address := *c.request.URL
	address.Scheme, address.Host = f.upstream.Scheme, f.upstream.Host
	query := address.Query()
	query.Del("timeout")
	address.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, c.request.Method, address.String(), bytes.NewReader(c.body))
	if err != nil {
		return c.answer, err
	}
	request.Header = c.request.Header.Clone()
	for _, name := range []string{"Accept-Encoding", "Connection", "Upgrade", "Expect"} {
		request.Header.Del(name)
	}
	response, err := f.transport.RoundTrip(request)
	if err != nil {
		return c.answer, err
	}
	defer response.Body.Close()
	a.code, a.header = response.StatusCode, response.Header
	a.body, err = io.ReadAll(response.Body)
	return a, err
}

func answerOf(refusal error) answer {
	status := apiserver.StatusOf(refusal)
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	body, _ := json.Marshal(status) // it is strings and numbers
	return answer{int(status.Code), http.Header{"Content-Type": {"application/json"}}, body}
}

func (a answer) writeTo(w http.ResponseWriter) {
	maps.Copy(w.Header(), a.header)
	w.WriteHeader(a.code)
	_, _ = w.Write(a.body) // the client may have gone
}
