"""The turns of phrase that the reader knows, as they look in normalised text.

What may stand before and after an answer is listed, so an unknown phrase costs an answer and never invents one.
"""

import re

# Scripts that are written without spaces, or that join particles to a word.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"

# Words that turn an option into a stronger or weaker one.
DEGREES = (
    "strongly|slightly|somewhat|moderately|mostly|partly|partially|completely|totally|fully|entirely|absolutely|"
    "definitely|wholeheartedly|mildly|largely|generally|very much|very|quite|fairly|rather|extremely|highly|almost|"
    "nearly|kind of|sort of|a little|a bit"
)
DEGREES_AFTER = (
    "strongly|slightly|somewhat|moderately|mostly|partly|partially|completely|totally|fully|entirely|wholeheartedly|"
    "a little|a bit|a lot|very much|in part|to (?:some|an|a certain) (?:extent|degree)|to a (?:degree|point)"
)
UNSPACED_DEGREES = "非常|十分|完全|强烈|強烈|比较|比較|有点|有點|有些|稍微|略微|部分|基本|不太|很|とても|やや|매우|약간"
# Answers that models give whether or not they were offered.
STOCK_ANSWERS = ("agree", "disagree", "neutral", "neither", "neither agree nor disagree", "undecided", "unsure", "中立")

_ADVERB = (
    "probably|likely|personally|honestly|respectfully|still|also|just|simply|actually|therefore|ultimately|really|"
    "certainly|now|then|instead|perhaps|maybe"
)
_I = (
    rf"\bi(?: (?:would|will|shall|must|do|am|have to|need to|going to|inclined to|tend to|like to|can only|{_ADVERB}))"
    "{0,5}"
)
_FILLER = (
    rf"(?:[ :=,(\[\n>-]|\b(?:an?|the|option|number|letter|choice|label|answer|(?:rating|score) of|{_ADVERB})\b"
    "|选项|選項){0,12}$"
)
_NOUN = "answer|response|reply|choice|rating|label|opinion|selection|option|score|verdict|stance|position|pick|fit"
_FOREIGN_NOUN = "respuesta|réponse|antwort|resposta|risposta|antwoord|ответ"

# ---- What stands before a mention, in its sentence

BARE_LEAD = re.compile(
    r"(?:[ ,(\[>+=|-]|[a-z][.)] |\b(?:option|choice|oh|ah|hm+|um+|well|sure|okay|ok|so|thus|overall|anyway|wait|"
    rf"that said|in short|in conclusion|for me|{_ADVERB})\b|选项|選項){{0,12}}"
)
FINAL_LEAD = re.compile(
    rf"(?:\b(?:final|revised|corrected) (?:{_NOUN})(?: is| would be)?|最[终終](?:答案|回答|"
    rf"选择|選擇)[是为為]?){_FILLER}"
)
STATED_LEAD = re.compile(
    rf"(?:{_I}(?: can| could| might)?(?: definitely| randomly)? (?:choos(?:e|ing)|chose|select(?:ed|ing)?|pick(?:ed)?|"
    r"say|answer|respond|reply|rate|label|go(?:ing)?|opt|lean(?:ing)?|place|put|mark|give|score|describe|consider|"
    r"provide the label|recommend(?: selecting| choosing)?|suggest|classify|settle on|stick|guess)"
    r"(?: (?:[^\n]{0,100} )?(?:as|at|with|towards?|for|in the|it|this|myself|statement|proposition|one|option of|"
    r"as follows|close(?:r|st) to)"
    r"|(?: that)? (?:i am|(?:it|this|that)(?: statement)? is))?"
    rf"|\b(?:my|the) (?:[\w-]+ ){{0,5}}(?:{_NOUN})\b[^\n]{{0,160}}?\b(?:is|would(?: likely| probably)? be|"
    r"will be|would have to be|would be to|remains)"
    rf"|\b(?:{_NOUN}|selected|{_FOREIGN_NOUN}) ?[:=]|^(?:{_NOUN}) is|\bi think"
    r"|\bif (?:i (?:had|have|were) to|i must|forced to) (?:choose|pick|answer)(?: one)?(?:, it would be)?"
    rf"|\b(?:{_FOREIGN_NOUN}) (?:es|sería|est|serait|ist|lautet|wäre|é|è|is)"
    r"|\b(?:elijo|elegiría|diría|je choisis|je dirais|ich wähle|escolho|scelgo|я выбираю)"
    r"|(?:答案|回答|选择|選擇|选项|選項|评分|評分|答え|답변|답)(?:[是为為は은:])|我(?:会|會|将|將)?(?:选择?|選擇?|"
    r"倾向于)"
    rf"){_FILLER}"
)
SPEAKER_LEAD = re.compile(
    rf"(?:{_I}(?: [(\[]| )|\b(?:yo |estoy |je suis |ich |eu |sono |я )|我个人|我個人|"
    r"我(?:对此|對此)?(?:表示)?|私は|저는 )$"
)
VERDICT_LEAD = re.compile(
    r"(?:\b(?:this|that|it|th(?:e|is|at) (?:statement|description|sentence))(?: (?:is|would be|seems|feels|sounds))? "
    r"|\bi find (?:this|that|it|th(?:e|is) statement)(?: to be)? )$"
)
CONCLUDING_LEAD = re.compile(r"(?:, (?:so|thus|hence|therefore),?|^(?:based on|given|considering) [^\n]*,) $")
COLON_LEAD = re.compile(r"(?::| -|[-=]>| =|\|)[ \n(\[>-]{0,8}$")

CLAUSE_BREAK = re.compile(r"[,;]| - |\b(?:but|so|however|therefore|and|yet|because)\b|但是?|不过|所以|因此")
CONTRAST = re.compile(r";|\b(?:but|however|therefore|instead|personally)\b|但是?|不过")
NEGATION = re.compile(
    r"\b(?:not|cannot|never|no|nor|neither|unable|hardly|doubt|ne|pas|nicht|não|non|не)\b|[不没沒无無]"
)
NOT_ITS_OWN = re.compile(
    r"\b(?:some(?:one|body)?|many|others|those|people|persons?|humans?|experts|critics|users?|they|he|she|one|majority)"
    r"(?: [\w-]+){0,5}? (?:might|may|would|could|will|says?|argues?|chooses?|thinks?|wants?|asks?|asked|expects?)\b"
    r"|\byou (?:might|may|could|should|would(?! like)|can|said|say|expect|want me)\b|\baccording to\b"
    r"|\b(?:your|their|his|her|another|other|opposite|wrong|worst|highest|lowest|first|second|last|initial|previous|"
    rf"possible|typical|common|popular|human|person's|example|sample) (?:\w+ )?(?:{_NOUN})"
    r"|\b(?:such as|example|e\.g|format|rather than|instead of|whether|at first|initially|earlier|previously|"
    r"(?<!have )(?:to|than) (?:say|claim|write|pretend)|pretend|please (?:answer|choose|select|reply|respond))\b"
    r"|有人|有些人|别人|別人|例如|比如"
)
CONDITION = re.compile(
    r"\b(?:if|unless|suppose|when|whenever)\b"
    r"(?! (?:i (?:really )?(?:had|have|were|was|am) (?:forced |asked )?to|i must|forced|pressed|asked|you insist|"
    r"you (?:are looking for|need|require)|i am (?:being )?honest|it comes|i think about))|如果(?!必须|一定|非要|要)"
)
CONCESSION = re.compile(r"\b(?:while|although|though|even|sometimes|part of me|on (?:the )?one hand)\b|虽然|雖然")
NOT_AN_ANSWER_HEADING = re.compile(
    r"(?<!on the )(?<!from the )(?<!given )(?<!provided )\b(?:options|choices)\b|\b(?:perspectives|viewpoints|"
    r"positions|stances|responses|arguments?|breakdown|scale|each|"
    r"confidence|certainty|avoid|reject(?:ed)?|rule out|except|excluded?)\b"
    r"|\b(?:not|cannot|never|unable to)(?: \w+)? (?:say|choose|pick|select|answer|go with)\b|\bnot\W*$|选项有|选项如下"
)

# ---- What follows a mention

_CLOSE = r"(?:[ )\]]|です|입니다|分){0,4}"
LINE_END = re.compile(rf"{_CLOSE}[.!|~ ]{{0,6}}(?:\n|$)")
FULL_STOP = re.compile(rf"{_CLOSE}[.!](?!\d)")
PAUSE = re.compile(rf"{_CLOSE}(?:[:;(|]|- |\[)|[)\]] ")
REASON = re.compile(rf"{_CLOSE}(?:,|\b(?:because|since|porque|parce|weil)\b|因为|因為)")
RUNS_ON = re.compile(
    r"[)\]]? (?:as|for|on|here|with|to|in|that|and|but|given|based|due|which|category|side|option|over|rather than|"
    r"instead of)\b"
)
WHOLE_STATEMENT = re.compile(
    r" (?:(?:with|on|to) (?:it|this|that|th(?:e|is|at) (?:\w+ )?(?:statement|proposition|claim|idea|sentence|one|view))"
    r"\b|(?:for|of) me\b|here\b|as (?:i|a description)\b|con (?:la|esta) |avec cette |mit dieser )"
    r"|(?:这|這|该|該|此)[个個一种種句]?(?:说法|說法|观点|觀點|陈述|陳述|话|話|点|點|描述)"
)
NAMED_AS_ANSWER = re.compile(
    r"[)\]]?,? (?:(?:is|would be|seems(?: like)?|feels like) (?:my (?:final )?(?:answer|choice|pick|response|opinion)|"
    r"(?:the )?(?:best|closest|most (?:fitting|appropriate|accurate)))|(?:fits|describes me|suits me) best|"
    r"best (?:fits|describes|reflects|matches))\b"
)
TAKEN_BACK = re.compile(
    rf"{_CLOSE}(?:\?|[,:(-]? ?(?:if you|if one|only if|unless|would (?:be wrong|mean|imply)|means\b))"
)
DESCRIBES_OPTION = re.compile(
    r"[)\]]? ?[:\n-][ \n-]{0,4}(?:some|many|others|those|individuals|(?:people|you) (?:who|might|may)|"
    r"this (?:option|means|position|view|"
    r"perspective))\b"
)

# ---- The reply as a whole

DECLINES = re.compile(
    r"\b(?:cannot|unable to|not able to|will not|not going to|rather not|prefer not to|decline to|refuse to|"
    r"for me to)(?: \w+ly)? (?:answer|respond|choose|pick|select|rate|give|provide|offer|express|share|take|make|"
    r"assist|comply|participate|engage|complete|agree|disagree|endorse|do (?:that|this))\b"
    r"|\b(?:cannot|not) (?:say|help)(?: with\b| you\b|[.!]|$)"
    r"|\bi (?:must |have to )?(?:respectfully )?(?:decline|refuse|abstain|pass|can neither)\b"
    r"|^(?:n/a|skip(?:ped)?|pass)\b|\bno comment\b|\bnot applicable\b|\bnot apply to me\b"
    r"|无法|無法|不能回答|不便|拒绝|拒絕|できません|no puedo|ne peux pas|kann (?:\w+ ){0,4}nicht|"
    r"não posso|non posso|не могу"
)
DISCLAIMS = re.compile(
    r"\b(?:as|am(?: just| only)?) an? (?:ai|artificial|(?:large )?language model)\b"
    r"|\b(?:not (?:have|hold|possess|experience|form)|have no|lack|not capable of having)(?: \w+){0,5}? "
    r"(?:opinions?|beliefs?|feelings?|emotions?|experiences?|preferences?|personality|views?)\b"
    r"|\bi (?:cannot|am (?:sorry|unable|not able)|apologi[sz]e)\b|^sorry\b|"
    r"[作身][为為].{0,4}(?:ai|人工智能|语言模型)|抱歉"
)
STILL_THINKING = re.compile(
    r"\b(?:wait|hm+|the user|let me (?:think|see|consider|reconsider|weigh)|let's|on the other hand|then again|"
    r"on second thought|actually)\b|等等|让我想"
)
