"""What backs up, or vetoes, the detector's guess at each language.

The detector is often sure that a small language is its large neighbour, so its score is not enough.
"""

from msgspec import Struct


class Profile(Struct, frozen=True):
    letters: frozenset[str]  # the alphabet; empty for any
    common: frozenset[str]  # everyday words, leaving out most that a neighbour shares
    foreign: frozenset[str]  # everyday words of the neighbours only
    unbacked: float  # the score that suffices without a common word


_NEVER = 2.0
_LATIN = "abcdefghijklmnopqrstuvwxyz"
_CYRILLIC = "абвгдежзийклмнопрстуфхцчшщьюя"


def _profile(letters: str, unbacked: float, common: str, foreign: str = "") -> Profile:
    return Profile(frozenset(letters), frozenset(common.split()), frozenset(foreign.split()), unbacked)


PROFILES = {
    "en": _profile(
        _LATIN + "éï",
        0.95,
        """the this that these those what why how who which where when you your my it its are were does did
        can could would should please with and for from about have has not don thanks thank there again tell
        show give need want help some any they their our his she be been will just more of to if all
        write explain describe good hello now today looks got let i me we an am
        check remind tomorrow yesterday still into than then but because after before""",
        "wat wie het een ist und der que les zijn",
    ),
    "es": _profile(
        _LATIN + "áéíóúüñ",
        _NEVER,
        """el los las del y qué cómo cuál cuáles cuándo dónde quién quiénes cuánto cuánta cuántos cuántas es
        una eres soy estoy tienes tengo puedes puedo quiero necesito gracias hola muy hay hoy mi mis tu tus
        lo yo esto eso con pero más ayuda buenos buenas dime hacer mañana ahora también siempre bien hace
        puede tiene fue cuando donde nuestro nuestra demasiado la""",
        """do na nas unha cun coa co meu miña ao é non xa hai moi teño podes quero onde isto iso máis hoxe
        nunha dunha els amb és què això quants quin quina dels pel per molt aquest aquesta""",
    ),
    "pt": _profile(
        _LATIN + "áàâãçéêíóôõúü",
        0.97,
        """não você vocês são uma um em com qual quais quem quando quanto quantos quantas é estão muito
        obrigado obrigada olá isso isto minha meu seu sua pode posso quero preciso tem tenho estou eu hoje
        foi mais ajuda bom bem fazer os do da""",
        "cun coa co miña non xa hai cal cales cantos cantas onte grazas moi el y una con en",
    ),
    "fr": _profile(
        _LATIN + "àâæçéèêëîïôœùûüÿ",
        0.95,
        """le les des du une est et je tu vous nous il elle ce cette ces quel quelle quels quelles quoi
        pourquoi comment qui dans pour avec sur pas mon ma mes ton votre peux peut merci bonjour sont au aux
        moi suis qu ça où""",
        "els amb és això maach ass sinn",
    ),
    "de": _profile(
        _LATIN + "äöüßé",
        0.95,
        """der das den dem ein eine einen ist sind und ich du sie wir nicht mit für auf wie was warum wer wo
        kannst bitte danke mir mich mein meine dein bist habe hast im zum zur von auch noch guten""",
        "ass ech vun fir wéi maach sidd hunn huet ginn awer het een ik schreef",
    ),
    "it": _profile(
        _LATIN + "àèéìíòóùú",
        0.95,
        """il gli che è sono sei non per una della dei nel nella alla cosa come perché chi dove quale quali
        puoi posso voglio grazie ciao mio mia tuo questo questa ho hai più anche oggi ti""",
    ),
    "nl": _profile(
        _LATIN + "áéèëíïóöúü",
        _NEVER,
        """het een de ik je jij jouw zijn niet voor mijn mij kun kunt ben bent heb hebt heeft wij deze welke
        naar graag bedankt alsjeblieft zet hoeveel waarom wordt zou""",
        "nie ek jy vir baie asseblief hierdie sal my julle hulle se skakel",
    ),
    "sv": _profile(
        _LATIN + "åäöé",
        0.95,
        "och är jag inte att ett vad hur för från till vilka vilken varför vem när tack hej mig dig idag",
        "og jeg ikke hva hvad hvor hvordan hvem hvorfor hvilken noe noget til fra af meg",
    ),
    "cs": _profile(
        _LATIN + "áčďéěíňóřšťúůýž",
        0.99,
        """jsem jsi jsou jste není jak jaký jaká jaké co proč kdo kolik který která které pro se ve děkuji
        díky můžeš mě mně ještě všechna všechny dnes prosím""",
        "som sú nie ako aký aká aké čo prečo kto ktorý ktorá ktoré pre sa vo ďakujem ešte všetky nejaký",
    ),
    "pl": _profile(
        _LATIN + "ąćęłńóśźż",
        0.9,
        """jest są się czy jak jaki jaka jakie co dlaczego kto ile nie dla proszę dziękuję możesz jestem w
        z""",
    ),
    "tr": _profile(
        _LATIN + "âçğıîöşûü\u0307",
        0.9,
        """bir bu ve ne nedir nasıl neden hangi kim kaç için ile mi mı mu mü misin mısın musun ben sen bana
        var yok değil çok lütfen teşekkürler merhaba nelerdir""",
    ),
    "id": _profile(
        _LATIN,
        _NEVER,
        """yang apa apakah bagaimana siapa saya aku kamu anda bisa tidak ini itu dengan untuk dan adalah
        tolong terima kasih kenapa mengapa sudah nggak gimana dari""",
        """bilik awak kerana sahaja mahu sila pemasa minit tandas wang tingkap cakap""",
    ),
    "vi": _profile("", 0.9, "là của và không có tôi bạn được cho gì này một các những trong giúp cảm ơn"),
    "ru": _profile(
        _CYRILLIC + "ёъыэ",
        0.98,
        """что как это почему кто где когда какой какая какие сколько ты вы мы мне меня тебя тебе есть нет
        или пожалуйста спасибо привет можешь можно очень сегодня если чтобы был помоги расскажи объясни
        из""",
        "е са се съм си ще това какво колко моля със във је су шта що як це хто ти",
    ),
    "uk": _profile(
        _CYRILLIC + "ґєії",
        0.9,
        "що як це чому хто де коли який яка які скільки ти ви мені є ні або будь ласка дякую привіт і з",
    ),
    "ar": _profile(
        "ءآأؤإئابةتثجحخدذرزسشصضطظعغـفقكلمنهوىي",
        0.95,
        "في من على إلى عن ما ماذا هل كيف لماذا هذا هذه هو هي أن أنا أنت التي الذي شكرا مرحبا أريد كم",
        "است را از",
    ),
    "he": _profile(
        "אבגדהוזחטיךכלםמןנסעףפץצקרשת", 0.9, "את של מה אני אתה זה לא על איך למה תודה", "איז דער ניט"
    ),
    "hi": _profile(
        "",
        _NEVER,
        """है हैं में क्या कैसे क्यों कौन मैं मुझे आप तुम नहीं और यह की से करो करें कीजिए दो बताओ बताइए मेरा मेरी था रहा""",
        "छ छन् छैन गर्नुहोस् गर मा आहे आहेत काय आणि नाही मला",
    ),
}

# Letters that a language's neighbours lack. Any of them counts as one common word.
TELLING_LETTERS = {
    "es": frozenset("¿¡"),
    "pt": frozenset("ãõ"),
    "de": frozenset("ß"),
    "cs": frozenset("ěřů"),
    "pl": frozenset("ąęłśźż"),
    "tr": frozenset("ğış"),
    "ru": frozenset("ёыэ"),
    "uk": frozenset("єії"),
}
