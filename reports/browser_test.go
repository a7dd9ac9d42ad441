package reports_test

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// startBrowser skips the specs if there is none.
func startBrowser() context.Context {
	var program string
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil && program == "" {
			program = path
		}
	}
	if program == "" {
		Skip("no Chromium on PATH")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		// Chromium will not start as root with its sandbox.
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	DeferCleanup(stop)
	browser, closeBrowser := chromedp.NewContext(allocator)
	DeferCleanup(closeBrowser)
	Expect(chromedp.Do(browser)).To(Succeed())
	return browser
}

// browserTab shows a report. Its spec fails if the page logs an error or asks for anything.
type browserTab struct {
	context context.Context

	mutex      sync.Mutex
	complaints []string
	requests   []string
}

func openReport(browser context.Context, folder string) *browserTab {
	GinkgoHelper()
	tab, address := &browserTab{}, (&url.URL{Scheme: "file", Path: filepath.ToSlash(filepath.Join(folder, "index.html"))}).String()
	opened, closeTab := chromedp.NewContext(browser, chromedp.WithListener(tab.hear))
	limited, cancel := context.WithTimeout(opened, 3*time.Minute)
	tab.context = limited
	DeferCleanup(func() {
		defer closeTab()
		defer cancel()
		tab.settle()
		tab.mutex.Lock()
		defer tab.mutex.Unlock()
		Expect(tab.complaints).To(BeEmpty())
		Expect(tab.requests).To(HaveExactElements(address))
	})
	tab.do(chromedp.EmulateViewport(1440, 1400), chromedp.Navigate(address))
	return tab
}

func (t *browserTab) hear(event any) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	switch event := event.(type) {
	case *network.EventRequestWillBeSent:
		t.requests = append(t.requests, event.Request.URL)
	case *runtime.EventExceptionThrown:
		t.complaints = append(t.complaints, event.ExceptionDetails.Exception.Description)
	case *runtime.EventConsoleAPICalled:
		t.complaints = append(t.complaints, fmt.Sprint("console.", event.Type))
	case *log.EventEntryAdded:
		t.complaints = append(t.complaints, event.Entry.Text)
	}
}

// do returns once the page has drawn what came of the actions.
func (t *browserTab) do(actions ...chromedp.Action[chromedp.Void]) {
	GinkgoHelper()
	Expect(chromedp.Do(t.context, actions...)).To(Succeed())
	t.settle()
}

func (t *browserTab) settle() {
	GinkgoHelper()
	evaluated[bool](t, `new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(done, 0, true))))`)
}

func evaluated[T any](t *browserTab, format string, values ...any) T {
	GinkgoHelper()
	value, err := chromedp.Run(t.context, chromedp.Evaluate[T](fmt.Sprintf(format, values...), chromedp.EvalAwaitPromise))
	Expect(err).NotTo(HaveOccurred())
	return value
}

// texts is what a person can read in each element that matches.
func (t *browserTab) texts(selector string) []string {
	GinkgoHelper()
	return evaluated[[]string](t, `[...document.querySelectorAll(%q)].filter((each) => each.checkVisibility()).map((each) => each.innerText)`, selector)
}

// middle is that of the first element in sight that matches and has the text.
func (t *browserTab) middle(selector, text string) (x, y float64) {
	GinkgoHelper()
	point := evaluated[[]float64](t, `[...document.querySelectorAll(%q)].filter((each) => each.checkVisibility() && each.innerText.includes(%q)).slice(0, 1).flatMap((each) => {
		each.scrollIntoView({block: "nearest"});
		const box = each.getBoundingClientRect();
		return [box.x + box.width / 2, box.y + box.height / 2];
	})`, selector, text)
	Expect(point).To(HaveLen(2), "no %s with %q", selector, text)
	return point[0], point[1]
}

func (t *browserTab) click(selector, text string) {
	GinkgoHelper()
	t.do(chromedp.MouseClickXY(t.middle(selector, text)))
}

func (t *browserTab) press(keys string) {
	GinkgoHelper()
	t.do(chromedp.KeyEvent(keys))
}

func (t *browserTab) reload() {
	GinkgoHelper()
	t.do(chromedp.Reload())
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.requests = t.requests[:len(t.requests)-1]
}
