package conformance_test

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"

	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/live/internal/assets"
	"github.com/upsim/upsim/cluster/live/internal/plane"
)

// twins are our transport and a real server that shares none of our code, not even the field managers.
type twins struct {
	*bare
	ours, real side
}

type side struct {
	host string
	// transport acts as a ServiceAccount, or for "" as an administrator.
	transport func(namespace, account string) http.RoundTripper
}

func newTwins(t testing.TB) *twins {
	realServer(t)
	server := must(plane.Start(must(assets.Find("", os.Stderr))))
	t.Cleanup(func() { must(0, server.Stop()) })
	w := &twins{bare: newBare(t, nil)}
	actor := w.kernel.NewActor("client")
	admin := w.Connect(actor).Transport()
	w.ours = side{"http://upsim.invalid", func(namespace, account string) http.RoundTripper {
		if account == "" {
			return admin
		}
		return w.ConnectAs(actor, namespace, account).Transport()
	}}
	w.real = side{strings.TrimSuffix(server.Config.Host, "/"), func(namespace, account string) http.RoundTripper {
		config := rest.CopyConfig(server.Config)
		if account != "" {
			config.Impersonate.UserName = "system:serviceaccount:" + namespace + ":" + account
		}
		return must(rest.TransportFor(config))
	}}
	return w
}

// call is an HTTP request. Its body is JSON, or a value to send as that.
type call struct {
	method, path, contentType, accept string
	body                              any
	// as is NAMESPACE/NAME.
	as string
}

type reply struct {
	Code int
	Body map[string]any
}

func (s side) open(c call) *http.Response {
	body, raw := c.body.([]byte)
	if !raw && c.body != nil {
		body = must(json.Marshal(c.body))
	}
	request := must(http.NewRequest(cmp.Or(c.method, http.MethodGet), s.host+c.path, bytes.NewReader(body)))
	request.Header = http.Header{
		"Content-Type": {cmp.Or(c.contentType, "application/json")}, "Accept": {cmp.Or(c.accept, "application/json")}, "User-Agent": {"test"},
	}
	namespace, account, _ := strings.Cut(c.as, "/")
	return must(s.transport(namespace, account).RoundTrip(request))
}

func (s side) send(c call) (r reply) {
	response := s.open(c)
	defer response.Body.Close()
	r.Code = response.StatusCode
	_ = json.Unmarshal(must(io.ReadAll(response.Body)), &r.Body) // a path that is not served has a plain text
	return r
}

// compare sends one call to each side, and returns our reply and how the other differs.
func (w *twins) compare(ours, real call) (r reply, difference string) {
	r, theirs := w.ours.send(ours), w.real.send(real)
	if ours.method == http.MethodDelete && r.Code == http.StatusOK && w.ours.send(call{path: ours.path}).Code == http.StatusNotFound {
		// The real server marks some objects as deleted just before it removes them, and replies with that.
		delete(r.Body, "metadata")
		delete(theirs.Body, "metadata")
	}
	if difference = gocmp.Diff(r.comparable(), theirs.comparable()); difference != "" {
		sent, raw := ours.body.([]byte)
		if !raw {
			sent = must(json.Marshal(ours.body))
		}
		difference = fmt.Sprintf("%s %s %s %.1500s\n(-ours +real)\n%s\nours: %.400v\nreal: %.400v",
			ours.method, ours.path, ours.contentType, sent, difference, r.Body["message"], theirs.Body["message"])
	}
	return r, difference
}

// comparable keeps of a refusal its reason, and of an object all that is not made up on the spot.
func (r reply) comparable() reply {
	switch {
	case r.Code == http.StatusNotFound:
		return reply{Code: r.Code}
	case r.Body["kind"] == "Status":
		return reply{r.Code, map[string]any{"reason": r.Body["reason"], "status": r.Body["status"]}}
	}
	body, _ := withoutAllocations("", r.Body).(map[string]any)
	return reply{r.Code, body}
}

var allocated = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|kube-api-access-\w{5}|20[1-9]\d-\d\d-\d\dT[\d:.]{8,}Z|^10\.96\.\d+\.\d+$`)

func withoutAllocations(key string, value any) any {
	switch value := value.(type) {
	case map[string]any:
		bare := map[string]any{}
		for name, item := range value {
			if (name != "continue" || item != "") && (name != "time" || key != "managedFields") {
				bare[allocated.ReplaceAllString(name, "*")] = withoutAllocations(name, item)
			}
		}
		if value["type"] == "ExternalName" {
			delete(bare, "internalTrafficPolicy") // the real server hides it, but not in the reply to a status
		}
		return bare
	case []any:
		var bare []any
		for _, item := range value {
			bare = append(bare, withoutAllocations(key, item))
		}
		if key == "managedFields" { // their order follows the clock
			slices.SortFunc(bare, func(a, b any) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
		}
		return bare
	case string:
		if key == "resourceVersion" || key == "continue" {
			return value != ""
		}
		return allocated.ReplaceAllString(value, "*")
	case int64:
		if key == "nodePort" || key == "healthCheckNodePort" {
			return "*"
		}
	}
	return value
}

// dictionary has the real server's value for each that ours has allocated, by the name of its field.
type dictionary map[[2]any]any

func (d dictionary) learn(key string, ours, real any) {
	switch ours := ours.(type) {
	case map[string]any:
		fields, _ := real.(map[string]any)
		for name, item := range ours {
			d.learn(name, item, fields[name])
		}
	case []any:
		items, _ := real.([]any)
		for i := range min(len(ours), len(items)) {
			d.learn(key, ours[i], items[i])
		}
	default:
		d[[2]any{key, ours}] = real
	}
}

func (d dictionary) translate(key string, value any) any {
	switch value := value.(type) {
	case map[string]any:
		translated := map[string]any{}
		for name, item := range value {
			translated[name] = d.translate(name, item)
		}
		return translated
	case []any:
		translated := []any{}
		for _, item := range value {
			translated = append(translated, d.translate(key, item))
		}
		return translated
	}
	if real, known := d[[2]any{key, value}]; known && withoutAllocations(key, value) != value {
		return real
	}
	return value
}

// addNamespace makes one on both sides. Only ours has a controller that makes its account.
func (w *twins) addNamespace(name string, labels map[string]any) {
	create := call{method: http.MethodPost, path: "/api/v1/namespaces", body: map[string]any{"metadata": map[string]any{"name": name, "labels": labels}}}
	w.ours.send(create)
	w.real.send(create)
	w.real.send(call{method: http.MethodPost, path: "/api/v1/namespaces/" + name + "/serviceaccounts", body: []byte(`{"metadata":{"name":"default"}}`)})
}

func versionOf(r reply) string { return objects.String(r.Body, "metadata", "resourceVersion") }
