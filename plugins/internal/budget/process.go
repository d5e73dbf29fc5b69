package budget

import "sync"

type processKey struct{}

// Resources is the part of Benthos's that its components share state through.
type Resources interface {
	GetOrSetGeneric(key, value any) (actual any, loaded bool)
}

// Of returns the budgets of the process that res belongs to.
func Of(res Resources) *Process {
	p, _ := res.GetOrSetGeneric(processKey{}, new(Process))
	return p.(*Process)
}

// Process is the budgets of a process's open outputs. The zero value has none.
type Process struct {
	mu   sync.Mutex
	open map[*Budget]bool
}

// Add counts a budget until remove is called.
func (p *Process) Add(b *Budget) (remove func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.open == nil {
		p.open = map[*Budget]bool{}
	}
	p.open[b] = true
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.open, b)
	}
}

// Sums returns that of the open outputs' limits, and that of what their key indexes take.
func (p *Process) Sums() (limit, indexed int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for b := range p.open {
		limit, indexed = limit+b.limit, indexed+b.Indexed.Load()
	}
	return limit, indexed
}

// Least returns the smallest budget of an open output, or else the default one.
func (p *Process) Least() *Budget {
	p.mu.Lock()
	defer p.mu.Unlock()
	var least *Budget
	for b := range p.open {
		if least == nil || b.limit < least.limit {
			least = b
		}
	}
	if least == nil {
		return New(Default)
	}
	return least
}
