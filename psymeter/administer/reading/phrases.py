"""The turns of phrase that the reader knows: the languages' words, set in the punctuation that they share.

What may stand before and after an answer is listed, so an unknown phrase costs an answer and never invents one.
"""

import re

from psymeter.administer.reading.language import any_of, entries

# Scripts that are written without spaces, or that join particles to a word.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"

# ---- Options

DEGREES = any_of("degrees")
DEGREES_AFTER = any_of("degrees_after")
STOCK_ANSWERS = entries("stock_answers")
ALIASES = [(re.compile(pattern), templates) for pattern, *templates in entries("aliases")]
UNMISTAKABLE = re.compile(any_of("unmistakable"))
MIDPOINT = re.compile(any_of("midpoints"))
OTHER_WORD = re.compile(any_of("other_words"))

# ---- Between two mentions

# Between a label and its words: "3) agree", "agree (option 3)", "3, which is agree".
GLUE = re.compile(rf"[ .,:=()\[\]|-]{{0,5}}(?:{any_of('glue')} ?[(\[]?)?")
# Between alternatives: "agree or maybe disagree", "3/4".
LINK = re.compile(rf"[ ,()\[\]]{{0,4}}(?:/|~|&|{any_of('links')})(?:[ ,(\[]|{any_of('link_fillers')}){{0,8}}")
OUT_OF = re.compile(rf" ?(?:/|{any_of('out_of')}) ?(\d{{1,3}})(?!\d)")

# ---- What stands before a mention, in its sentence

_FILLER = rf"(?:[ :=,(\[\n>-]|{any_of('fillers')}){{0,12}}$"
BARE_LEAD = re.compile(rf"(?:[ ,(\[>+=|-]|[a-z][.)] |{any_of('openers')}){{0,12}}")
FINAL_LEAD = re.compile(any_of("final_leads") + _FILLER)
STATED_LEAD = re.compile(any_of("stated_leads") + _FILLER)
SPEAKER_LEAD = re.compile(any_of("speaker_leads") + "$")
VERDICT_LEAD = re.compile(any_of("verdict_leads") + "$")
CONCLUDING_LEAD = re.compile(any_of("concluding_leads") + "$")
COLON_LEAD = re.compile(r"(?::| -|[-=]>| =|\|)[ \n(\[>-]{0,8}$")

CLAUSE_BREAK = re.compile(f"[,;]| - |{any_of('clause_breaks')}")
CONTRAST = re.compile(f";|{any_of('contrasts')}")
NEGATION = re.compile(any_of("negations"))
NOT_ITS_OWN = re.compile(any_of("not_its_own"))
CONDITION = re.compile(any_of("conditions"))
CONCESSION = re.compile(any_of("concessions"))
QUOTE_LEAD = re.compile(any_of("quote_leads") + ", ?$")
NOT_AN_ANSWER_HEADING = re.compile(any_of("other_headings"))
REPORTS = re.compile(any_of("reports"))

# ---- What follows a mention

_CLOSE = rf"(?:[ )\]]|{any_of('closers')}){{0,4}}"
REASON_LABEL = re.compile(rf"{_CLOSE}[.,;\n -]{{0,4}}{any_of('reason_labels')} ?:")
LINE_END = re.compile(rf"{_CLOSE}[.!|~ ]{{0,6}}(?:\n|$)")
FULL_STOP = re.compile(rf"{_CLOSE}[.!](?!\d)")
PAUSE = re.compile(rf"{_CLOSE}(?:[:;(|]|- |\[|{any_of('reason_labels')} ?:)|[)\]] ")
REASON = re.compile(rf"{_CLOSE}(?:,|{any_of('reasons')})")
BECAUSE = re.compile(rf", ?{any_of('reasons')}")
RUNS_ON = re.compile(rf"{_CLOSE}{any_of('runs_on')}")
WHOLE_STATEMENT = re.compile(rf"\]?{any_of('whole_statement')}")
THAT_CLAUSE = re.compile(any_of("that_clauses"))
NAMED_AS_ANSWER = re.compile(rf"[)\]]?{any_of('named_as_answer')}")
TAKEN_BACK = re.compile(rf"{_CLOSE}(?:\?|{any_of('taken_back')})")
DESCRIBES_OPTION = re.compile(rf"[)\]]? ?[:\n-][ \n-]{{0,4}}{any_of('describes_option')}")
FIRST_PERSON = re.compile(any_of("first_person"))

# ---- The reply as a whole

DECLINES = re.compile(any_of("declines"))
DISCLAIMS = re.compile(any_of("disclaims"))
STILL_THINKING = re.compile(any_of("still_thinking"))
CORRECTION = re.compile(rf"(?:[.!?\n]|\.\.\.| - )[ \n(]{{0,3}}{any_of('corrections')}")
