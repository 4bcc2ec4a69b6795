"""Words in column names that suggest a field or exclude it. The values must still fit."""

from replay.readers.column_profile import parse_keywords

TIME = parse_keywords("""
    time date datetime timestamp created posted published sent utc day hour fecha hora data
    horário heure datum zeit zeitpunkt uhrzeit erstellt ora tijd waktu tanggal tarih zaman saat
    czas godzina ngày дата время تاريخ التاريخ 时间 時間 日期 日時 日付 時刻 날짜 시간 일시
    작성일 วันที่ เวลา""")
TEXT = parse_keywords("""
    text tweet content body message comment caption selftext review msg texto texte testo tekst
    teks contenido conteúdo contenu contenuto inhalt mensaje mensagem messaggio nachricht
    bericht comentario commentaire commento kommentar komentar komentarz treść tuit isi pesan
    metin içerik yorum текст сообщение комментарий نص النص 正文 内容 內容 本文 文本 评论
    テキスト ツイート コメント 내용 본문 댓글 ข้อความ""")
AUTHOR = parse_keywords("""
    user username author handle screen screenname account owner sender poster creator commenter
    nick nickname login from usuario autor auteur autore utente utilisateur utilizador benutzer
    benutzername nutzer verfasser gebruiker pengguna penulis akun kullanıcı yazar użytkownik
    автор пользователь المستخدم 用户 用戶 昵称 作者 博主 发布者 ユーザー 投稿者 アカウント
    작성자 사용자""")
POST = parse_keywords("""
    tweet twitter post status comment message toot reply review note tuit comentario mensaje
    微博 评论 ツイート 投稿""")
ID = parse_keywords("id ids uri sid")
TWEET = parse_keywords("tweet tweetid twitter tuit ツイート")
# The name of an id column or an author column has no other words than these.
_PREPOSITIONS = parse_keywords("de del do di d by")
ID_NAME = ID | POST | _PREPOSITIONS | {"str"}
AUTHOR_NAME = (
    AUTHOR
    | ID_NAME
    | parse_keywords("""
    name unique display meta profile channel nome nombre nom nama naam adı nazwa użytkownika имя
    пользователя اسم 名 称 字 ネーム スクリーン""")
)

PARENTS = {
    "repost_of": parse_keywords("retweet retweeted repost reposted reblog rt shared 转发"),
    "quote_of": parse_keywords("quote quoted 引用"),
    "reply_to": parse_keywords("reply replied parent response respuesta resposta 回复 返信"),
}
THREAD = parse_keywords("conversation thread root")
# The column describes another post, or something attached to this one.
OTHER_POST = THREAD.union(
    *PARENTS.values(), parse_keywords("media image photo video card place mention mentioned pinned")
)
ACCOUNT = AUTHOR | parse_keywords("profile bio biography joined join registered birth 注册 简介")
# A time at which the post was processed, not written.
PROCESSING = parse_keywords("""
    collected collection scraped scrape crawled crawl harvested fetched retrieved downloaded
    extracted exported inserted imported indexed archived updated update edited edit modified
    deleted last expires until 采集 爬取 抓取 取得""")
NOT_TEXT = parse_keywords("""
    name location address source client device app url link hashtags tags type category label
    reason query keyword keywords search alt last latest
    ubicación lugar fuente 位置 工具 来源""")
DERIVED_TEXT = parse_keywords("""
    clean cleaned processed preprocessed translated translation stemmed lemmatized tokens html
    title título titre titel subject 标题""")
DESCRIPTION = parse_keywords("description desc descripción descrição beschreibung about")
FOLLOWERS = parse_keywords(
    "followers follower following friends seguidores abonnés 粉丝 フォロワー"
)
