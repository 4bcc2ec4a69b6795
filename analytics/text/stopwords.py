"""Stop words: function words, chat abbreviations and calendar words only.

Standard lists also contain "fire", "down" and "help", which would hide incidents. English content
words ("war", "die", "car") are omitted from the other languages' lists. Other frequent words are
discounted by their baseline in `analytics.events.burst_detection`.
"""

_ENGLISH = """
    about above actually after again against ain all almost already also always am an and another
    any anyone anything are aren around as at be because been before being below between both but
    by came can cannot cant come comes coming could couldn did didn didnt do does doesn doesnt doing
    don done dont during each either else even ever every everyone everything few for from get gets
    getting go goes going gonna got had hadn has hasn have haven having he her here hers herself
    hes him himself his how however if im in into is isn isnt it its itself ive just know let lets
    like ll made make makes making many may maybe me might more most much must my myself neither
    no nor not nothing now of off oh ok okay on once one only onto or other others our ours out over
    own per quite rather re really said same say saying says see seems shall she shes should shouldn
    since so some someone something still such than that thats the their theirs them themselves then
    there theres these they theyre thing things think this those though through thru thus till to
    too under until up upon ur us ve very want wanna was wasn way we well were weren what whats when
    where whether which while who whom whose why will with within without won wont would wouldn yeah
    yes yet you your youre yours yourself
"""
_CHAT = "amp cc haha hahaha ht http https lmao lol mt omg pls plz rt smh tbh via wtf www"
_CALENDAR = """
    today tonight tomorrow yesterday monday tuesday wednesday thursday friday saturday sunday
    january february april june july august september october november december
    jan feb mar apr jun jul aug sep sept oct nov dec
"""
_SPANISH = """
    al algo ante aquí así como con cuando cómo de del desde donde el ella ellos en entre es esa ese
    eso esta estas este esto estos está están fue ha hace han hasta hay la las le les lo los mas mi
    mis muy más nada ni nos para pero por porque que qué se ser si sobre su sus sí también te tiene
    todo todos tras tu un una uno unos vía ya yo
"""
_PORTUGUESE = "ao aos com da das dos ela ele em essa esse eu foi isso já mais meu na nas não os pela pelo pra seu sua são tem um uma você"  # noqa: E501
_FRENCH = """
    ai au aussi aux avec avoir ce ces cette chez comme dans des du elle est et fait il ils je leur
    lui ma mais mes moi mon ne nous ont ou où par pas qu qui sa sans ses sont suis sur tous tout
    très une vous ça été être
"""
_ITALIAN = """
    agli alla alle anche che chi ci coi cosa dai dal dalla degli dei della delle di gli ho ma nei
    nel nella non più questa questo sono sua sul sulla ti tra tutti tutto
"""
_GERMAN = """
    aber als auch auf aus bei bis das dass dem den der ein eine einem einen einer er für habe haben
    ich ihr ist kann mich mir mit nach nicht noch nur oder schon sein sich sie sind um und uns vom
    von vor wenn werden wie wir wird zu zum zur über
"""
_DUTCH = "aan bij dat een het hij ik maar naar niet nog ook op voor wat wel zijn"
_MALAY = "ada akan aku dan dari dengan ini itu juga ke saya tak tidak untuk yang yg"
_TAGALOG = "ako ang ay ka kami ko kung lang mga mo naman ng nga pa po sila yung"
_TURKISH = "ama bir bu daha gibi ile için çok"
_RUSSIAN = (
    "бы вот все вы да для до если же за из как мне мы на не нет но он от по так то ты это что"
)
_ARABIC = "أن إلى ان التي الذي الى على عن في كل لا ما مع من هذا هذه"
_HINDI = "और का कि की के को ने पर भी में यह से है हैं हो"
# ICU's dictionary also has common pairs of function words, such as 都是 and 我的.
_CHINESE = """
    的 地 得 了 着 著 过 過 是 在 有 和 与 與 及 或 而 但 就 都 也 还 還 又 再 才 只 很 太 更 最 真
    不 没 沒 无 無 别 別 我 你 您 他 她 它 们 們 这 這 那 哪 谁 誰 啥 此 其 之 者 所 个 個 些 每 各
    把 被 给 給 让 讓 对 對 从 從 向 为 為 于 於 以 跟 比 到 用 会 會 能 要 可 该 該 将 將 已 却 卻
    啊 吧 吗 嗎 呢 呀 哦 啦 嘛 哈 哎 唉 哇 嗯 呵 么 麼 来 來 去 说 說 看 想 做 好 人 一 上 下 里 中
    时 時 后 後 前 年 月 日 点 點 多 请 請 等 当 當 事 转 轉 今 我们 我們 你们 你們 他们 他們 她们
    咱们 自己 大家 别人 这个 這個 那个 那個 这些 那些 这样 這樣 那样 这么 這麼 那么 那麼 这种 這種
    这里 那里 哪里 什么 什麼 怎么 怎麼 为什么 為什麼 如何 如此 多少 一个 一個 一些 一下 一样 一种
    一次 一定 一直 一切 一点 所有 就是 不是 都是 也是 还是 還是 真是 又是 只是 但是 可是 的是 我是
    你是 这是 是不是 我的 你的 他的 真的 没有 沒有 还有 還有 都有 也有 只有 有人 不要 不能 不会 不过
    可以 可能 应该 應該 必须 已经 已經 正在 因为 因為 所以 如果 虽然 而且 然后 或者 为了 关于 对于
    其实 非常 居然 竟然 到底 原来 知道 不知道 觉得 覺得 看到 看看 出来 起来 时候 時候 现在 現在 以后
    今天 明天 昨天 今晚 今日 哈哈 哈哈哈 呵呵 转发 轉發 回复
"""
_JAPANESE = "私 僕 俺 彼 彼女 自分 何 方 様 達 的 気 思 言 見 思う 言う 見る 出来る 明日 昨日"
_THAI = """
    ที่ ซึ่ง และ หรือ แต่ ก็ กับ ของ ใน บน จาก ถึง เพื่อ โดย ด้วย ว่า ถ้า เพราะ เมื่อ จะ ได้ ให้ ไป มา มี เป็น
    คือ อยู่ แล้ว ยัง กำลัง ต้อง ไม่ การ ความ นี้ นั้น นี่ ฉัน ผม เรา เขา เธอ คุณ มัน กัน อะไร ทำไม ใคร ไหม
    มาก เลย อีก ทุก แบบ อย่าง ครับ ค่ะ คะ นะ จ้า วัน ตอน วันนี้ ตอนนี้ พรุ่งนี้ เมื่อวาน
"""

STOP_WORDS = frozenset(
    f"""{_ENGLISH} {_CHAT} {_CALENDAR} {_SPANISH} {_PORTUGUESE} {_FRENCH} {_ITALIAN} {_GERMAN}
    {_DUTCH} {_MALAY} {_TAGALOG} {_TURKISH} {_RUSSIAN} {_ARABIC} {_HINDI} {_CHINESE}
    {_JAPANESE} {_THAI}""".split()
)
