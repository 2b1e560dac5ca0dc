package doctor

func (e *examination) checkPolicies() {}
