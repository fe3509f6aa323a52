package main

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"
)

// progress shows work on a terminal, and elsewhere nothing. It drives its bar itself, because the
// library's own timer races with the bar's other methods. A bar that cannot be drawn is no error.
type progress struct {
	done atomic.Int64
	mu   sync.Mutex
	bar  *progressbar.ProgressBar // nil off a terminal, and once stopped
}

// unknownTotal makes a spinner of a bar.
const unknownTotal = -1

func (c *console) progress(doing string, total int64) *progress {
	p := &progress{}
	if !c.errIsTerminal {
		return p
	}
	if total == 0 {
		total = unknownTotal
	}
	p.bar = progressbar.NewOptions64(total,
		progressbar.OptionSetDescription(doing),
		progressbar.OptionSetWriter(c.err),
		progressbar.OptionSetSpinnerChangeInterval(0),
		progressbar.OptionSetRenderBlankState(true),
		progressbar.OptionClearOnFinish(),
	)
	go func() {
		for range time.Tick(100 * time.Millisecond) {
			if !p.draw() {
				return
			}
		}
	}()
	return p
}

func (p *progress) draw() (running bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.bar != nil && p.bar.Set64(p.done.Load()) == nil
}

// Write counts bytes as done.
func (p *progress) Write(b []byte) (int, error) {
	p.done.Add(int64(len(b)))
	return len(b), nil
}

// aside takes the bar off the screen while something else may print.
func (p *progress) aside(do func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar != nil {
		_ = p.bar.Clear()
	}
	do()
}

func (p *progress) stop() { p.aside(func() { p.bar = nil }) }
